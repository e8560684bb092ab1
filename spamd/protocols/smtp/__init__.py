"""The SMTP and LMTP proxies."""

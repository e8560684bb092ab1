"""What each signal should weigh by reason, in log-odds. `bench.priors` starts from these.

On the first day a message is flagged from a sum of 5.2, and from 8.2 whatever its words are. So what
honest mail does now and then weighs 1 to 2.5, and it takes three such things to flag a message.
"""

BIAS = -3.0

# These stay as they are. The public mail does not have them, or has them by who collected it.
SET = {
    # A small domain with no SPF, DKIM or reverse DNS sums to 1.7, and list mail that fails everything to 2.5.
    "auth.pass": -0.5,  # a throw-away domain passes too
    "auth.fail": 0.7,
    "auth.quarantine": 3.0,
    "auth.reject": 8.0,
    "auth.several-senders": 3.5,
    "spf.fail": 0.5,
    "spf.softfail": 0.3,
    "spf.permerror": 0.3,
    "dmarc.fail": 1.3,
    "dmarc.none": 0.6,
    "dmarc.permerror": 0.6,
    "client.no-name": 0.4,
    "client.dynamic-name": 0.4,
    "client.bad-helo": 0.2,
    # One listing alone flags nothing that is otherwise in order.
    "dnsbl.client": 4.5,
    "dnsbl.home-network": 2.5,
    "dnsbl.domain": 5.0,
    "dnsbl.abused-domain": 2.0,
    "dnsbl.allowed": -0.5,
    "dnsbl.trusted": -1.5,
    "correspondent.reply": -7.0,
    "correspondent.known": -5.0,
    "correspondent.thread": -2.5,
    "correspondent.bounce": -2.5,
    "correspondent.unsent": 6.0,
    "correspondent.backscatter": 6.0,
    "correspondent.name": 2.5,
    "correspondent.colleague": 3.0,
    "correspondent.look-alike": 5.0,
    "reputation.domain-good": -3.0,
    "reputation.domain-bad": 2.5,
    "reputation.network-good": -0.5,
    "reputation.network-bad": 1.0,
    "route.inside": -2.0,
    "impersonation.own-domain": 9.0,
    "impersonation.own-name": 10.5,  # still 8.2 for a sender who passes DMARC from an allow-listed server
    "impersonation.via": 2.0,
    "impersonation.look-alike": 7.0,
    "impersonation.near-miss": 3.5,
    "impersonation.namesake": 1.5,
    "brand.genuine": -2.5,
    "brand.forged": 2.5,
    "shape.addressed": 2.5,  # collectors replace the recipient
    "shape.undisclosed": 2.0,
    "sender.no-domain": 3.0,  # and sometimes the sender
    "attachment.program": 3.5,
    "attachment.disguised": 2.0,
    "attachment.script": 2.0,
    "attachment.page": 2.0,
    "attachment.macros": 2.0,
    "attachment.encrypted": 1.0,
    "attachment.qr-code": 0.7,  # tickets and invoices have them
    "attachment.unreadable": 0.5,
    "attachment.many": 1.0,
}

# The public mail may move these.
FITTED = {
    "brand.disguised": 5.0,
    "brand.look-alike": 5.0,
    "brand.name": 4.5,
    "brand.namesake": 3.0,
    "brand.in-domain": 2.0,
    "brand.mention": 2.5,
    "brand.call-back": 3.5,
    "brand.copyright": 1.8,
    "brand.subject": 1.0,
    "sender.malformed": 3.0,
    "sender.hosted": 3.5,
    "sender.odd-ending": 2.5,
    "sender.random-domain": 2.0,
    "sender.random-address": 2.0,
    "sender.disguised": 4.5,
    "sender.slogan": 2.0,
    "sender.other-address": 2.0,
    "sender.office": 2.0,
    "sender.unrelated": 2.0,
    "sender.pseudonym": 0.8,
    "sender.odd-host": 0.8,
    "sender.reply-free-mail": 2.8,
    "sender.reply-elsewhere": 1.0,
    "link.disguised": 4.5,
    "link.look-alike": 4.0,
    "link.address": 3.5,
    "link.hosted": 2.5,
    "link.odd-ending": 2.5,
    "link.shortened": 2.3,
    "link.elsewhere": 1.5,
    "link.lies": 3.0,
    "link.differs": 0.7,
    "shape.fake-reply": 1.5,
    "shape.disguised": 4.0,
    "shape.styled": 3.0,
    "shape.shouting": 1.2,
    "shape.urgent": 1.0,
    "shape.little-text": 1.5,
    "shape.html-only": 0.5,
}

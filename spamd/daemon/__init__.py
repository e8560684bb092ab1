"""The processes of `spamd serve`: a supervisor, its workers, one learner, the spool's and the web server."""

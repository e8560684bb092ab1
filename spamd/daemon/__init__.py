"""The processes of `spamd serve`: a supervisor, its workers, one learner and the web server."""

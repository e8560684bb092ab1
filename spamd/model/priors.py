"""What each signal weighs at a site that has no labels, in log-odds. `python -m bench.priors` writes this."""

BIAS = -3.0  # of a message with no signals

PRIORS = {
    "correspondent.reply": -7.0,
    "correspondent.known": -5.0,
    "correspondent.thread": -2.5,
    "correspondent.bounce": -5.0,
    "correspondent.backscatter": 6.0,
    "correspondent.name": 2.5,
    "correspondent.colleague": 3.0,
    "correspondent.look-alike": 5.0,
    "reputation.domain-good": -3.0,
    "reputation.domain-bad": 2.5,
    "reputation.network-good": -0.5,
    "reputation.network-bad": 1.0,
    "route.inside": -2.0,
}

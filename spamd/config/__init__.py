"""Settings, from a TOML file and SPAMD_* environment variables. The environment wins."""

from spamd.config.loading import load_settings
from spamd.config.settings import MAX_WORKERS, Dns, ModelChoice, Settings, Thresholds
from spamd.config.users import Users
from spamd.config.values import Address, NextHop

__all__ = [
    "MAX_WORKERS",
    "Address",
    "Dns",
    "ModelChoice",
    "NextHop",
    "Settings",
    "Thresholds",
    "Users",
    "load_settings",
]

"""How Postfix names spamd's listeners."""

import re
from pathlib import Path

from spamd.admin.postfix_layout import Layout
from spamd.admin.setup import listener
from spamd.config import Address, Settings


def ways_in(config: Settings, layout: Layout) -> dict[str, str]:
    """How Postfix names spamd, for each mode whose listener is on."""
    ways = {}
    if config.milter.listen:
        ways["milter"] = _endpoint(listener("milter.listen", config.milter.listen), layout)
    if config.lmtp.listen:
        ways["lmtp"] = f"spamd-lmtp:{_endpoint(listener('lmtp.listen', config.lmtp.listen), layout)}"
    if config.smtp.listen and not config.smtp.listen.path:
        smtp = listener("smtp.listen", config.smtp.listen)
        ways |= {"proxy": str(smtp), "content-filter": f"spamd:[{smtp.host}]:{smtp.port}"}
    return ways


def leads_to(way: str, value: str) -> bool:
    """Whether a setting names that listener, by whichever transport or spelling."""
    way, value = (re.sub(r"[\[\]]", "", one).replace("localhost", "127.0.0.1") for one in (way, value))
    place = re.escape(re.sub(r"^(spamd(-lmtp)?:)?(inet:)?", "", way))
    place = re.sub(r"^unix:(?!/)", r"unix:(\\S*/)?", place)  # with or without the queue folder
    return bool(way and re.search(rf"(^|[:,{{\s]){place}($|[,}}\s])", value))


def _endpoint(address: Address, layout: Layout) -> str:
    """Postfix's services run in the queue folder, so a path from there holds with and without a chroot."""
    if not address.path:
        return f"inet:{address}"
    path = Path(address.path).absolute()
    return f"unix:{path.relative_to(layout.queue) if path.is_relative_to(layout.queue) else path}"

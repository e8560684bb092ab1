"""DNS for signed mail: dnsmasq on loopback and on the load's core, and a relay that makes it late.

dnsmasq has no upstream server, so a name that it was not given does not exist.
"""

import asyncio
import multiprocessing
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_long

import uvloop

from bench import rig
from bench.peer import DNS_PORT
from bench.signed import Domain

ADDRESS = "127.0.0.1", DNS_PORT
RELAY_ADDRESS = "127.0.0.1", DNS_PORT + 1
STRING_CHARS = 255  # of one string in a TXT record
SO_RCVBUFFORCE = 33  # Linux's; the usual buffer would drop some queries of 200 clients


def for_spamd(address: tuple[str, int] = ADDRESS) -> dict[str, str]:
    return {"SPAMD_DNS__SERVERS": f"{address[0]}:{address[1]}"}


@contextmanager
def serving(domains: list[Domain]) -> Iterator[None]:
    """Give it one round's domains only: it goes through all of its TXT records for each query."""
    lines = [f"listen-address={ADDRESS[0]}", f"port={ADDRESS[1]}", "bind-interfaces", "pid-file="]
    lines += ["no-resolv", "no-hosts", "local=/#/", "local-ttl=3600"]
    for domain in domains:
        lines.append(f"host-record={domain.host},{domain.address}")
        lines += [f"txt-record={name},{_strings(text)}" for name, text in domain.texts.items()]
    with rig.scratch_folder() as folder, rig.on_cores(rig.LOAD_CORE):
        (folder / "dnsmasq.conf").write_text("\n".join(lines) + "\n")
        with rig.running("/usr/sbin/dnsmasq", "--keep-in-foreground", f"--conf-file={folder}/dnsmasq.conf"):
            rig.wait_for_port(DNS_PORT)
            yield


@contextmanager
def relay(delay: float) -> Iterator[c_long]:
    """Holds each of dnsmasq's answers back for so many seconds. Gives the count of queries."""
    forks = multiprocessing.get_context("fork")
    queries = forks.RawValue(c_long)
    with socket.socket(type=socket.SOCK_DGRAM) as front:
        front.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 2**22)
        front.bind(RELAY_ADDRESS)
        process = forks.Process(target=lambda: uvloop.run(_relay(front, delay, queries)), daemon=True)
        with rig.on_cores(rig.LOAD_CORE):
            process.start()
    try:
        yield queries
    finally:
        process.terminate()
        process.join()


async def _relay(front: socket.socket, delay: float, queries: c_long) -> None:
    def pass_on() -> None:
        query, client = front.recvfrom(4096)
        queries.value += 1
        back.send(query)
        loop.call_later(delay, front.sendto, back.recv(4096), client)

    loop = asyncio.get_running_loop()
    with socket.socket(type=socket.SOCK_DGRAM) as back:
        back.connect(ADDRESS)
        loop.add_reader(front, pass_on)
        await asyncio.Event().wait()


def _strings(text: str) -> str:
    return ",".join(f'"{text[at : at + STRING_CHARS]}"' for at in range(0, len(text), STRING_CHARS))

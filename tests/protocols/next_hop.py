"""An SMTP or LMTP server for spamd to relay to, which misbehaves on request."""

import socket
import socketserver
import threading
from contextlib import suppress
from typing import NamedTuple

DIE = "close the connection"
HANG = "never answer"
EVERYTHING = ["PIPELINING", "SIZE", "8BITMIME", "SMTPUTF8", "DSN", "XFORWARD NAME ADDR HELO IDENT"]


class Received(NamedTuple):
    recipients: list[str]
    raw: bytes


class NextHop(socketserver.ThreadingTCPServer):
    """`script` maps how a command starts to the reply, DIE or HANG, or to a list of them to use in turn.

    Further keys: "greeting", "body" (after its first line), "." and, in LMTP, ". ADDRESS".
    """

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, scheme="smtp", port=0):
        super().__init__(("127.0.0.1", port), Session)
        self.scheme, self.port = scheme, self.server_address[1]
        self.url = f"{scheme}://127.0.0.1:{self.port}"
        self.offers = EVERYTHING
        self.script = {}
        self.commands, self.received, self.connections = [], [], []
        self.may_answer = threading.Event()  # cleared, the reply to the final dot waits
        self.may_answer.set()
        self.may_greet = threading.Event()
        self.may_greet.set()
        self.is_waiting = False  # with a whole message, for `may_answer`
        self.ended = 0  # sessions
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def drop_connections(self):
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def server_close(self):
        self.shutdown()
        self.may_answer.set()
        self.may_greet.set()
        self.drop_connections()
        super().server_close()

    def scripted(self, step, usual):
        for start, reply in self.script.items():
            if step.startswith(start) and reply:
                return reply.pop(0) if isinstance(reply, list) else reply
        return usual


class Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.append(self.connection)
        self.server.may_greet.wait()
        with suppress(OSError):
            self.answer("greeting", "220 next.test")
            recipients = []
            for line in self.rfile:
                command = line.decode(errors="surrogateescape").removesuffix("\r\n")
                self.server.commands.append(command)
                if command.startswith(("EHLO", "LHLO")):
                    offers = "".join(f"250-{offer}\r\n" for offer in ["next.test", *self.server.offers])
                    self.answer(command, f"{offers}250 HELP")
                elif command == "DATA":
                    if self.answer(command, "354 go on").startswith("354"):
                        self.take_message(recipients)
                elif self.answer(command, "250 2.0.0 fine").startswith("250"):
                    if command.startswith("MAIL"):
                        recipients = []
                    elif command.startswith("RCPT"):
                        recipients.append(command.partition("<")[2].partition(">")[0])
        self.server.ended += 1

    def take_message(self, recipients):
        lines = []
        while (line := self.rfile.readline()) != b".\r\n":
            if not line:
                raise ConnectionError
            if not lines:
                self.misbehave(self.server.scripted("body", ""))
            lines.append(line.removeprefix(b"."))
        self.server.is_waiting = True
        self.server.may_answer.wait()
        for group in [[each] for each in recipients] if self.server.scheme == "lmtp" else [recipients]:
            reply = self.server.scripted(f". {group[0]}", "250 2.0.0 queued as 42")
            if reply.startswith("250"):
                self.server.received.append(Received(group, b"".join(lines)))
            self.say(reply)

    def answer(self, step, usual):
        reply = self.server.scripted(step, usual)
        self.say(reply)
        return reply

    def say(self, reply):
        self.misbehave(reply)
        self.wfile.write(reply.encode() + b"\r\n")

    def misbehave(self, how):
        if how == HANG:
            self.rfile.read()
        if how in (DIE, HANG):
            raise ConnectionError

"""What the pages and the API share: the node, the visitor, and the steps that both take."""

import threading
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from spamd import SpamdError
from spamd.filtering import explanation, quarantine
from spamd.filtering.node import Node
from spamd.filtering.verdict import Verdict
from spamd.mail.message import read_message
from spamd.protocols import relay
from spamd.web.access import Visitor

_judging = threading.Lock()  # the model's profiles have one connection and one cache


async def _node(request: Request) -> Node:
    return request.app.state.node


async def _visitor(request: Request) -> Visitor:
    return request.state.visitor


TheNode = Annotated[Node, Depends(_node)]
TheVisitor = Annotated[Visitor, Depends(_visitor)]


async def _only_admin(visitor: TheVisitor) -> None:
    if not visitor.is_admin:
        raise HTTPException(403, "This is for the administrator only.")


ADMIN_ONLY = Depends(_only_admin)


def judge(node: Node, raw: bytes, mailbox: str) -> Verdict:
    message = read_message(_not_empty(raw))
    with _judging:
        return node.case(message).judge(mailbox)


def explain(node: Node, raw: bytes, mailbox: str) -> explanation.Explanation:
    with _judging:
        return explanation.explain(node, _not_empty(raw), mailbox)


def release(node: Node, held_id: int, mailbox: str | None) -> None:
    if not node.settings.relay:
        raise SpamdError("nothing can be released, since no relay is configured")
    quarantine.release(node, held_id, relay.sender(node.settings), mailbox)


def _not_empty(raw: bytes) -> bytes:
    if not raw.strip():
        raise SpamdError("the message is empty")
    return raw

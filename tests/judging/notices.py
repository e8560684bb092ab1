"""Pairs of a spam and an honest message that share a template, a footer or a thread. All are made up."""

from email.message import EmailMessage
from email.policy import SMTP

from tests.support import mail

BANNER = "WARNING: External sender. Do not open attachments or follow links unless you are sure of them."
FOOTER = """Harbour and Field Trading keeps offices in four towns and has served growers since the old
market opened. Our counters close at five on weekdays and at noon on Saturdays, and stay shut on public
holidays. Goods remain ours until they are paid for in full, and returns need the slip that came in the
box. Calls to our switchboard help us train new staff. We are proud to support the lifeboat station, the
junior rowing club and the autumn fair. Ask at any counter about our delivery rounds, which reach most
villages twice a week, and about the seed exchange that we hold each spring in the long barn behind the
weighbridge."""
THREAD = """On Monday, Ines Kovac wrote:
> The surveyor can come on the ninth, but only before ten. He needs the key to the boiler room
> and the drawings of the east wing. I have asked the caretaker to leave both at reception.
> If the roof hatch is still jammed we will have to hire the platform again, which the board
> will not like. Who can be there to let him in, and should we move the fire drill?"""


def proven(raw, result="pass"):
    """As a mail server stores it, with what it found."""
    domain = raw.partition(b"From: ")[2].partition(b"@")[2].split()[0].strip(b">").decode()
    return (
        f"Authentication-Results: mx.example.com; spf={result} smtp.mailfrom={domain}; dkim=none\r\n"
        "Received: from out.example (out.example [192.0.2.1]) by mx.example.com with ESMTP; 1 Jan 2027 "
        "10:00 +0000\r\n"
    ).encode() + raw


def invitation(sender, title, note):
    message = EmailMessage(policy=SMTP)
    message["From"], message["To"], message["Subject"] = sender, "bob@example.com", f"Invitation: {title}"
    message.set_content(
        f"{title}\n\n{note}\n\nWhen: Thursday at ten, for one hour\nWho: {sender} and you\n"
        "Going? Accept / Decline / Propose a new time https://diary.example/answer\n\n"
        "Diary sends these on behalf of the host. Add it to your own diary with one click, set a "
        "reminder, or "
        "see who else is coming. Anybody with whom you share this message can see the event and answer "
        "for you."
    )
    event = f"BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:{title}\nDESCRIPTION:{note}\nEND:VEVENT\nEND:VCALENDAR\n"
    message.add_alternative(event, subtype="calendar")
    return proven(message.as_bytes())


def invoice(seller, amount, note):
    text = (
        f"Dear Bob,\n\n{seller} has billed you {amount} euros through Tillpoint.\n\nMessage from the "
        f"seller: {note}\n\n"
        "Open the bill https://tillpoint.example/bill/7\n\nIf you have never dealt with this seller, you "
        "can ignore "
        "the bill. Tillpoint will never ask for your card's number.\n\nDo not reply. Copyright Tillpoint Ltd."
    )
    return proven(mail(text, f"Invoice from {seller}", "bills@tillpoint.example"))


def bounce(host, recipient, returned):
    return (
        f"From: MAILER-DAEMON@{host}\nTo: bob@example.com\nSubject: Delivery has failed\n"
        "Content-Type: multipart/report; report-type=delivery-status; boundary=B\n\n--B\n\n"
        f"The server {host} made several attempts to hand over your message, and has now given up for "
        f"good. The "
        "reason that the other side gave is shown below, followed by a copy of what you sent. Your own "
        "administrator "
        "may be able to tell you more, if you show them this notice as a whole.\n"
        f"--B\nContent-Type: message/delivery-status\n\nFinal-Recipient: rfc822; {recipient}\nAction: "
        f"failed\n"
        f"Status: 5.1.1\n--B\nContent-Type: message/rfc822\n\nTo: {recipient}\n\n{returned}\n--B--\n"
    ).encode()


def post(sender, subject, text, group, **headers):
    footer = (
        f"-- \nThe {group} circle is hosted by Circles. Members can read earlier posts, change how often "
        f"they "
        f"hear from it, or leave it at any time on https://circles.example/{group}, or by writing to its "
        f"owner."
    )
    lists = {"List_Id": f"<{group}.circles.example>", "List_Post": f"<mailto:{group}@circles.example>"}
    return proven(mail(f"{text}\n\n{footer}", subject, sender, **lists, **headers))


def encrypted(sender, cipher):
    return proven(
        f"From: {sender}\nTo: bob@example.com\nSubject: ...\n"
        'Content-Type: multipart/encrypted; protocol="application/pgp-encrypted"; boundary=B\n\n'
        "--B\nContent-Type: application/pgp-encrypted\n\nVersion: 1\n--B\nContent-Type: "
        "application/octet-stream; "
        f"name=msg.asc\n\n-----BEGIN PGP MESSAGE-----\n\n{cipher * 16}\n-----END PGP "
        f"MESSAGE-----\n--B--\n".encode()
    )


def covered(sender, number, text):
    from tests.mail.attachments import files

    message = EmailMessage(policy=SMTP)
    message["From"], message["To"], message["Subject"] = sender, "bob@example.com", f"Statement {number}"
    message.set_content("Please see the attached statement.")
    message.add_attachment(files.pdf(text), "application", "pdf", filename=f"{number}.pdf")
    return proven(message.as_bytes())


def code(domain, number):
    text = (
        f"Hi Bob,\n\nEnter {number} to get into your locker. The number works for a quarter of an hour. "
        f"If this "
        f"was somebody else, protect your locker now at https://{domain}/protect\n\nYour Locker people"
    )
    return mail(text, f"Your sign-in code is {number}", f"Locker <hello@{domain}>")


def shared_file(owner, title, note=""):
    text = (
        f"{owner} has put a file in your tray\n\n{note}\n\n{title}\nhttps://trays.example/f/1\n\n"
        "Whoever holds this message can look at the file without an account, so pass it on with care. Files "
        "stay in a tray for ninety days, after which their owner has to put them there again."
    )
    return proven(
        mail(text, f"New file: {title}", f"{owner} via Trays <f@trays.example>", Reply_To="o@x.example")
    )


def three(wrap, lure="Got a minute? I need a favour", honest="The lorry comes at nine."):
    """Two copies of a lure and an honest note, each wrapped in the same way."""
    return lambda: (
        wrap("a@free.example", lure),
        wrap("b@free.example", f"{lure} now"),
        wrap("t@x.example", honest),
    )


def answer(introduction, older=""):
    quoted = THREAD.partition("\n")[2].replace("> ", "") + older
    return lambda sender, text: mail(
        f"{text}\n\n{introduction}\n\n{quoted}", "Odp: Survey", sender, References="<1@x>"
    )


DIAL_IN = f"""{"_" * 40} Per Telefon einwählen: 069 555 0166 Frankfurt am Main. Lokale Rufnummer suchen.
Jetzt an der Besprechung teilnehmen. Für Organisatoren: Optionen ändern, Einwahl neu setzen. {"_" * 40}"""
DUTCH_BANNER = (
    "Pas op: dit bericht komt van buiten onze organisatie. Klik niet zomaar op een link, en open geen "
    "bijlagen als je de afzender niet kent of de inhoud niet vertrouwt."
)
LURE = (
    "Your protection plan renewed itself for 412 euros. Ring 555 0142 before tonight to get the money back."
)
SHARED = {  # the spam, another of its campaign, and honest mail
    "invitation": lambda: (
        invitation("d1@free.example", "Renewal charged", LURE),
        invitation("d2@free.example", "Renewal charged today", LURE.replace("412", "389")),
        invitation("eva@clinic.example", "Eye test", "Bring your old glasses."),
    ),
    "invoice": lambda: (
        invoice("Shield Desk", 412, LURE),
        invoice("Shield Desk", 389, LURE),
        invoice("Moor Joinery", 95, "Garden gate rehung, with new hinges."),
    ),
    "bounce": lambda: (
        bounce("far.example", "zq@far.example", LURE),
        bounce("other.example", "kk@other.example", LURE),
        bounce("mx.example.com", "ines@client.example", "Ines, the drawings are at reception."),
    ),
    "list": lambda: (
        post("win@kq.example", "A blender for you", "Collect your free blender before midnight", "kq"),
        post("win@zt.example", "A blender for you", "Collect your free blender before noon", "zt"),
        post("dana@choir.example", "Stands", "Who can fetch the music stands on Friday?", "choir"),
    ),
    "banner": lambda: (
        proven(mail(f"{BANNER}\n\nGot a minute? I need a favour.", "Available?", "boss1@free.example")),
        proven(mail(f"{BANNER}\n\nGot a minute? I need a favour now.", "Available?", "boss2@free.example")),
        proven(mail(f"{BANNER}\n\nThe lorry comes at nine.", "Lorry", "tom@haulage.example")),
    ),
    "thread": lambda: (
        mail(f"Kindly review the shared folder today https://x.example/1\n\n{THREAD}", "Re: Survey"),
        mail("Kindly review the shared folder today http://y.example\n\n> Lunch on Friday?", "Re: Lunch"),
        mail(f"I can let him in.\n\n{THREAD}", "Re: Survey", "piet@client.example"),
    ),
    "Dutch banner": three(lambda sender, text: mail(f"{DUTCH_BANNER}\n\n{text}", "[EXTERN] Hi", sender)),
    "signature": three(lambda _, text: proven(mail(f"{text}\n\nKind regards,\n{FOOTER}"))),
    "Polish thread": three(answer("pon., 4 sty 2027 o 09:12 Ines <ines@client.example> napisał(a):")),
    "Swedish thread": three(answer("Från: Ines\nSkickat: den 4 januari 2027 09:12\nTill: Bob\nÄmne: Survey")),
    "mixed thread": three(answer("-----Original Message-----\nFrom: Ines", "\n\n> When can he come?")),
    "dial-in": three(
        lambda sender, text: invitation(sender, "Termin", f"{text} {' '.join(DIAL_IN.split())}")
    ),
    "shared file": lambda: (
        shared_file("Pay Office", "Salary review 2027", "Open this before Friday."),
        shared_file("Pay Office", "Salary review 2028", "Open this before Friday."),
        shared_file("Ann Lee", "Choir rota"),
    ),
    "cover": lambda: (
        covered("a1@free.example", 88213, LURE),
        covered("a2@free.example", 90017, LURE),
        covered(
            "books@haulage.example", 1043, "Six pallets carried from the quay to the long barn in March."
        ),
    ),
    "encrypted": lambda: (
        encrypted("x@odd.example", "QUJD"),
        encrypted("x@odd.example", "QUJD"),
        encrypted("eva@clinic.example", "WFla"),
    ),
}

import psutil

from tests.daemon.running import judged
from tests.mail.attachments import files
from tests.support import wait_until


def test_a_worker_starts_a_helper_for_its_first_file_and_takes_it_along_when_killed(site):
    site.run("mark", "spam", "-", stdin=files.mail_with(("a.pdf", files.pdf()), subject="Voice message"))
    daemon = psutil.Process(site.start().daemon.pid)

    def helpers():
        return [helper for child in daemon.children() for helper in child.children()]

    assert judged(site, files.mail_with(text="Lunch?"))[0] == "ham"
    assert not helpers()
    assert judged(site, files.mail_with(("b.pdf", files.pdf(link="")), text="Your advice"))[0] == "spam"
    [helper] = helpers()
    helper.parent().kill()
    wait_until(lambda: not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE)

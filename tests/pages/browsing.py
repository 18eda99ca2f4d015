"""What a person does in a browser."""


def sign_in(page, service):
    page.goto(service.post("/sign-in-links")["url"].removeprefix("http://testserver"))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def was_refused_once(page, status):
    """Chromium logs every page that comes with an error's status."""
    page.wait_for_load_state()
    assert [str(status) in each for each in page.complaints] == [True]
    page.complaints.clear()

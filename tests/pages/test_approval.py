"""An admin can read all that an approval lets run."""

import base64
import re

from montfleet_server.web.pages.changes import FILES_PER_PAGE, MAX_DIFF_LINES
from tests.support.fake_device import put_kernel


def push_to_fork(repo, number, start, name, text):
    repo.git("switch", "--quiet", "--detach", start)
    repo.write(name, text)
    repo.git("update-ref", f"refs/pull/{number}/head", sha := repo.commit(f"Change {name}"))
    repo.git("switch", "--quiet", "main")
    return sha


def submit(service, **request):
    client = service.client(service.post("/tokens", name="eve")["token"])
    return f"/submissions/{client.post('/submissions', json=request).raise_for_status().json()['id']}"


def file_names(page):
    return re.findall("<summary><code>(.*?)</code>", page)


def test_an_untrusted_base_is_named_and_so_are_the_people(service, repo, visitor):
    base = push_to_fork(repo, 1, "main", "kernels/shared.h", "// from the base\n")
    path, admin = submit(service, ref="main", base="pull/1/head"), visitor("admin")
    assert [(each["side"], each["sha"]) for each in service.get(path)["untrusted"]] == [("base", base)]
    banner = re.search(r'(?s)<div id="outcome".*?</section>', admin.get(path).text)[0]
    assert (base[:10] in banner, repo.git("rev-parse", "--short=10", "main") in banner) == (True, False)
    [link] = re.findall(r'href="(\S+/changes/\w+)"', banner)
    assert "// from the base" in admin.get(link).text
    assert (admin.get(f"{path}/changes/head").status_code, visitor().get(link).status_code) == (404, 401)

    assert "Submitted by <bdi>eve</bdi>. Approved by <bdi>a admin</bdi>." in admin.post(f"{path}/approve").text
    assert [service.get(path)[key] for key in ("submitted_by", "approved_by")] == ["eve", "a admin"]


def test_what_head_and_base_share_shows_in_both(service, repo, visitor):
    repo.write("kernels/suite.toml", 'paths = ["../src"]')
    repo.write("src/field.h", "")
    repo.commit()
    base = push_to_fork(repo, 1, "main", "src/field.h", "// shared\n")
    push_to_fork(repo, 2, base, "kernels/other/extra.h", "// hidden \u202e\r code\n")
    put_kernel(repo, cost=90)  # Main moves on, which is no change of theirs.
    repo.commit()
    untrusted, viewer = service.get(submit(service, ref="pull/2/head", base=base))["untrusted"], visitor("viewer")
    in_head, in_base = (viewer.get(each["diff_url"]).text for each in untrusted)
    assert (file_names(in_head), file_names(in_base)) == (["../src/field.h", "other/extra.h"], ["../src/field.h"])
    assert "// hidden \ufffd\ufffd code" in in_head


def test_no_change_hides_in_a_long_file_or_among_many(service, repo, visitor):
    files = {f"k/{name}": (repo.path / "kernels/k" / name).read_bytes() for name in ("kernel.c", "kernel.toml")}
    added = {f"k/{number:02}.h": b"" for number in range(FILES_PER_PAGE)}
    added["z.h"] = b"\n" * (MAX_DIFF_LINES + 1) + b"<b>the last line"
    worktree = {name: base64.b64encode(content).decode() for name, content in (files | added).items()}
    [upload], viewer = service.get(submit(service, ref="main", worktree=worktree))["untrusted"], visitor("viewer")
    first, second = (viewer.get(upload["diff_url"], params={"page": page}).text for page in (1, 2))
    assert 'href="?page=2"' in first
    assert set(file_names(first + second)) == {*added, "other/kernel.c", "other/kernel.toml"}
    whole = viewer.get(upload["diff_url"] + re.search(r'href="(\S+)">Read the whole', second)[1])
    assert (whole.content, whole.headers["content-type"]) == (added["z.h"], "text/plain; charset=utf-8")

import base64
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

MARKUP = "<script>document.title='ran'</script><img src=x>"


@pytest.fixture
def page(run):
    rng = np.random.default_rng(0)
    rows = [f"{rng.normal(9 * (i % 2)):.2f},{[MARKUP, '有电梯'][i % 2]},person{i}@example.org\n" for i in range(40)]
    Path("t.csv").write_text("".join(["面积,$<b>_{$,contact\n", *rows]), "utf-8")
    run("cluster t.csv -k 2..4 --exclude contact --report r.html")
    return Path("r.html").read_text("utf-8")


def elements(html):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def test_the_page_is_self_contained_and_users_text_stays_text(page):
    tags = elements(page)
    assert not {tag for tag, _ in tags} & {"script", "link", "b", "a", "iframe"}
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    drawings = [base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")) for source in sources]
    assert len(drawings) == 4
    assert "面积" in "".join(ElementTree.fromstring(drawings[0]).itertext())
    assert "example.org" not in page
    for heading in ("The medoids", "Profiles", "Map", "How good", "Why 2 clusters", "What was clustered"):
        assert f"<h2>{heading}" in page


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("cat\ncart\ncar\nhouse\nmouse\nmoose\n", "-k 2", "Medoid: mouse"),
        ("0,1,9\n1,0,8\n9,8,0\n", "-k 1", "1 cluster in"),
        ("x\n0\n1\n2\n10\n11\n12\n", "-k 2", "proved"),
    ],
)
def test_every_kind_of_input_has_a_report(run, text, options, said):
    Path("t.txt").write_text(text)
    run(f"cluster t.txt {options} --report r.html")
    assert said in Path("r.html").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_shows_the_text_and_every_picture(page, folder):
    Path("probe.html").write_text(
        """<pre id="seen"></pre><iframe src="r.html" width="400" onload="
        const page = this.contentDocument, root = page.documentElement;
        seen.textContent = [page.title, [...page.images].filter(image => image.naturalWidth).length,
                            root.scrollWidth <= root.clientWidth, page.getElementById('medoids').innerText].join('|');
        "></iframe>"""
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [shutil.which("chromium"), *flags.split(), f"--user-data-dir={folder / 'profile'}"]
    shown = subprocess.run([*command, (folder / "probe.html").as_uri()], capture_output=True, timeout=300, check=True)
    title, pictures, fits, medoids = re.search('"seen">(.*?)</pre>', shown.stdout.decode(), re.S)[1].split("|")
    assert (title, pictures, fits) == ("2 clusters in t.csv", "4", "true")
    for text in ("面积", "有电梯", "&lt;script&gt;"):
        assert text in medoids

"""The morning summary of `do --all`, in the console."""

from consoles import Console


def test_a_backlogs_page_tells_each_item_with_its_diff_and_last_words(backlog):
    backlog.add("a", "echo '<b>first' > a; echo 'I wrote <i>a.'")
    backlog.add("b", "echo half > draft; echo I gave up.")
    backlog.add("c", after=["i2"])
    review = backlog.do("--tries", "1").json["review"]
    console = Console()
    try:
        page, item = console.get("/runs/r1"), console.get("/items/i2")
    finally:
        console.close()
    told = ["1 closed, 1 held, 1 failed", "its check failed", "I gave up.", "+half"]
    told += ["it waits for i2", "I wrote <i>a.", "+<b>first", review]
    places = [page.text.index(words) for words in told]
    assert places == sorted(places) and b"<b>first" not in page.content
    assert "Audit of i2, try 1" in page.text
    assert "I gave up." in item.text and "I wrote" not in item.text

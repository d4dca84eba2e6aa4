import pytest

from tests.support.reference.__main__ import FOLDER, PAGES


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    assert (FOLDER / name).read_text("utf-8") == PAGES[name](), "run `make docs`"

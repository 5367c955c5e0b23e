"""The widget's front end in a real browser, joined to Python by a stand-in for a kernel."""

import pytest
from playwright.sync_api import expect

pytest.importorskip("anywidget")

NOTEBOOK = """async ([source, state]) => {
  const url = `data:text/javascript,${encodeURIComponent(source)}`;
  const changes = {};
  window.sent = [];
  const model = {
    get: (name) => state[name],
    set: (name, value) => (changes[name] = value),
    save_changes: () => sent.push({ ...changes }),
  };
  (await import(url)).default.render({ model, el: document.body });
}"""


def test_the_selection_goes_back_to_python(show, report, held_out):
    widget, heard = report.widget(), []
    widget.observe(lambda change: heard.append(change.new.tolist()), "selection")
    notebook = show("<!doctype html><link rel=icon href=data:,>")
    notebook.evaluate(NOTEBOOK, [widget._esm, {"_page": widget.get_state()["_page"]}])

    def pass_on(count):
        notebook.wait_for_function("(count) => sent.length >= count", arg=count)
        widget.set_state(notebook.evaluate("sent.at(-1)"))

    page = notebook.frame_locator("iframe")
    page.locator("#legend >> text=_plain").click()
    pass_on(1)
    plain = held_out.index[held_out["label"] == "_plain"].tolist()
    assert widget.selection.tolist() == plain
    notebook.evaluate("postMessage([1, 2], '*')")  # from another output of the notebook
    page.locator("#search").fill("case-300")
    pass_on(2)
    page.locator("#clear").click()
    pass_on(3)
    assert heard == [plain, ["case-300"], []]


def test_showing_the_widget_again_keeps_its_selection(show, report):
    widget = report.widget()
    widget.set_state({"_selected": [3, 4, 300]})
    notebook = show("<!doctype html><link rel=icon href=data:,>")
    notebook.evaluate(NOTEBOOK, [widget._esm, widget.get_state(["_page", "_selected"])])
    expect(notebook.frame_locator("iframe").locator("#selection h2")).to_contain_text("3 rows")
    assert all(sent == {"_selected": [3, 4, 300]} for sent in notebook.evaluate("sent"))

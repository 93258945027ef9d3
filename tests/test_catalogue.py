"""The catalogue says what each parameter does when it is left out, and which words it takes."""

from jbandit.cli import catalogue

ROWS = {
    (title, entry.name, row.key): row
    for title, entries in catalogue.sections().items()
    for entry in entries
    for row in entry.parameters
}


def test_every_parameter_states_its_default_once():
    assert [place for place, row in ROWS.items() if not row.default] == [], "give `param` its `unset`"
    assert [place for place, row in ROWS.items() if "by default" in row.doc.lower()] == []


def test_defaults_of_each_kind():
    assert ROWS["Learners", "exp3", "eta"].default == "√(2 ln K/(KT))"
    assert ROWS["Learners", "one_point", "delta"].default == "required"
    assert ROWS["Learners", "ader", "weighting"].default == '"totals"'
    assert ROWS["Shared keys", "file options", "sep"].default == "found from the data"


def test_choices_come_from_the_check():
    assert ROWS["Learners", "scrible", "assume"].doc == 'the losses to tune for: "linear", "smooth" or "lipschitz"'
    assert ROWS["Learners", "ader", "weighting"].doc.count('"fixed"') == 1

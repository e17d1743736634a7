"""The user's own functions, and templates."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skerry_shared.errors import InputError
from skerry_shared.expression.grammar import MAX_DEPTH, MAX_LENGTH, Call, definitions, parse, parse_template
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Name
from skerry_shared.regression.fields import RegressionFields

DEFINE = "gauss(u) = exp(-u^2); peak(x, m, s) = gauss((x - m)/s);"


@pytest.mark.parametrize(
    ("text", "written_out"),
    [
        ("a*gauss(x + 1)", "a*exp(-(x + 1)^2)"),
        ("peak(m, s, x)", "exp(-((m - s)/x)^2)"),  # arguments are replaced all at once
        ("gauss(gauss(u)) + gauss", "exp(-exp(-u^2)^2) + gauss"),
    ],
)
def test_calls_are_written_out(text, written_out):
    assert parse(text, DEFINE) == parse(written_out)


def test_a_definition_holds_only_for_its_own_text():
    parse("gauss(x)", DEFINE)
    with pytest.raises(InputError, match="unknown function"):
        parse("gauss(x)")


def test_a_program_may_add_functions_which_definitions_can_call():
    assert parse("g(x)", "g(u)=Twice(u) + 1", {"twice": lambda u: 2 * u}) == parse("2*x + 1")


def test_such_a_function_may_itself_parse():
    assert parse("half(x) + g(x)", "g(u)=-u", {"half": lambda u: u / parse("2.0e0")}) == parse("x/2 + -x")


@pytest.mark.parametrize("define", [["g(u)=u/2", "h(u)=u"], {"g(u)": "u/2"}, "g(u)=u/2"])
def test_a_loss_may_call_definitions_given_in_any_form(define):
    assert parse("g(x)", RegressionFields(define=define, loss="g(y - f)^2").define) == parse("x/2")


@pytest.mark.parametrize(
    ("define", "complaint"),
    [
        ("g(u)=g(u)", "unknown function 'g'"),
        ("g(u)=u; g(v)=v", "cannot take the name"),
        ("Sin(u)=u", "cannot take the name"),
        ("g(u, u)=u", "repeats an argument"),
        ("g(pi)=pi", "calls one pi"),
        ("g(u)=u*k", "'k', which is no argument"),
        ("g(u)=e^u", r"exp\(u\)"),
        ("g=2", "as in gauss"),
        ("g(u)", "as in gauss"),
        ("g(2)=u", "as in gauss"),
        ("g(u)=u, h(u)=u", "';' between"),
        ("g(u)=u+", "lacks a number"),
        ("g(u)=u; h(u)=g(u, u)", "give it 1"),
        ("; ".join(f"g{k}(u)=u" for k in range(40)), "at most 32"),
        ("g0(u)=u*u; " + "; ".join(f"g{k + 1}(u)=g{k}(g{k}(u))" for k in range(30)), "nodes"),
        ("g0(u)=sin(u); " + "; ".join(f"g{k + 1}(u)=g{k}(g{k}(u))" for k in range(30)), "nests"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_definition_gets_one_line(define, complaint):
    with pytest.raises(InputError, match=complaint) as caught:
        definitions(define)
    assert "\n" not in str(caught.value)


def test_a_template_names_each_distinct_call():
    frame, calls = parse_template("f(a, b)*gauss(g(c)) + g(c) + g(2*a)", DEFINE)
    assert frame == parse('"f#1"*exp(-"g#2"^2) + "g#2" + "g#3"')
    assert list(calls.values()) == [
        Call("f", (Name("a"), Name("b"))),
        Call("g", (Name("c"),)),
        Call("g", (parse("2*a"),)),
    ]


PIECES = st.sampled_from([*'(),;=*^-uvg2"² ', "g(u)=", "h(u,v)=", "g(", "h(u,", "u*u", "max(", "pi", "u)"])
TEXTS = st.lists(PIECES, max_size=12).map("".join)


@settings(max_examples=1000, derandomize=True, deadline=None)
@given(st.sampled_from(["", "g(u)=u*u;", "g(u)=-u; h(u,v)="]), TEXTS, TEXTS | st.just("g(g(x))"))
def test_any_text_gives_a_tree_within_the_limits_or_an_input_error(head, tail, text):
    for define in (head, head + tail):
        for read in (parse, lambda *texts: parse_template(*texts).frame):
            with suppress(InputError):
                tree = read(text, define)
                assert tree.size <= MAX_LENGTH
                assert tree.depth <= MAX_DEPTH
                assert parse(to_text(tree)) == tree

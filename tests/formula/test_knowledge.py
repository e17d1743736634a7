"""Units, templates, the user's own functions, prices and nesting: from the option to the printed result."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skerry.cli import main
from skerry.client import run
from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.knowledge.dimensional_analysis import UNIT_PRICE
from skerry_agents.problems.formula.knowledge.template_analysis import analysis
from skerry_agents.problems.formula.knowledge.template_solutions import template_solutions
from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Apply, Name
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.models.formula.knowledge.constant_units import quantities
from skerry_shared.models.formula.knowledge.operator_rules import read_nesting, read_prices
from skerry_shared.models.formula.knowledge.units import read_unit
from tests.formula.kernels import SIMPLIFIED, Case

FUZZ = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def table_of(law, rows=200, noise=0.0, define=None):
    rng, formula = np.random.default_rng(0), parse(law, define)
    columns = {name: rng.uniform(1, 3, rows) for name in sorted(formula.names())}
    return columns | {"y": evaluate(formula, columns, rows) * (1 + noise * rng.standard_normal(rows))}


def search(data, generations=40, **options):
    return run(FormulaJob(data=data, target="y", seed=0, generations=generations, **options), workers=1)


def unless_refused(read, *arguments, **options):
    """What it gives, or None after a refusal, which must be one line."""
    try:
        return read(*arguments, **options)
    except InputError as error:
        message = str(error)
    assert "\n" not in message
    return None


def agrees(text, law, define=None, rel=1e-6):
    columns = {name: 1.5 * column for name, column in table_of(law, define=define).items()}
    return evaluate(parse(text), columns, 200) == pytest.approx(
        evaluate(parse(law, define), columns, 200), rel=rel
    )


@pytest.mark.parametrize(
    ("text", "same", "ratio"),
    [
        ("km/h", "m/s", 1 / 3.6),
        ("kg m s-2", "N", 1),
        ("W/(m²·K)", "kg/s^3/K", 1),
        ("µg/mL", "kg.m**-3", 1e-3),
        ("°C", "K", 1),
        ("%", "", 0.01),
        ("deg", "1", math.pi / 180),
        ("1e3 m2", "ha", 0.1),
        ("[USD]/h", "[USD] / min", 1 / 60),
    ],
)
def test_units_are_read_as_people_write_them(text, same, ratio):
    quotient = read_unit(text) / read_unit(same)
    assert not quotient.dimension
    assert math.exp(quotient.log_scale) == pytest.approx(ratio)


@FUZZ
@given(
    st.lists(
        st.sampled_from([*"/*^()[]-+. 29%°²·'\"", "m", "kg", "C", "pi", "sqrt", "1e308", "0", "nan"])
    ).map("".join)
    | st.text()
)
def test_any_text_is_a_unit_or_is_refused_in_one_line(text):
    if unit := unless_refused(read_unit, text):
        assert all(map(math.isfinite, [unit.log_scale, *unit.dimension.values()]))
        assert (unit / unit).is_one


@FUZZ
@given(
    st.lists(st.sampled_from([*"=,; 019", " in ", "sin", "wave", "any", "/", "+", "x"])).map("".join)
    | st.text()
)
def test_any_text_is_a_rule_or_is_refused(text):
    for rule in unless_refused(read_nesting, text, None) or ():
        assert rule.inner | rule.outer <= set(OPERATORS)
    assert set(unless_refused(read_prices, text, None) or ()) <= set(OPERATORS)


FRAMES = st.recursive(
    st.sampled_from(
        ["a", "s", "k", "2", "0", "1e300", "y", "f(a)", "f(s)", "g(a,b)", "g(b,a)", "h(a/b)", "h(2)"]
    ),
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({})".format, st.sampled_from(["exp", "sqrt", "abs", "sign", "-", "f", "u"]), inner)
    ),
    max_leaves=6,
)


@FUZZ
@given(FRAMES | st.text("fgab(),*# 1'"))
def test_any_template_is_refused_or_is_the_same_on_the_tape_as_in_print(text):
    if not (case := unless_refused(Case, "a", rows=20, template=text or "?")):
        return
    genomes = template_solutions(case.dataset, np.random.default_rng(0))[:3]
    for genome, meant in zip(genomes, case.evaluator.predictions(genomes, case.data), strict=True):
        if (formula := case.printed(genome)) and "1e300" not in text and np.abs(meant).max() < 1e6:
            printed = case.dataset.values(formula, case.rows) / case.dataset.target_scale
            assert printed == pytest.approx(meant, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"units": "a=furlongs/fortnite"}, "for column 'a', there is no unit 'fortnite'"),
        ({"units": "a=J/kg K"}, "two ways"),
        ({"units": "aa=m"}, "no column 'aa'"),
        ({"units": "m"}, "names no column"),
        ({"units": "auto"}, "no column that is used has a unit"),
        ({"template": "k*a"}, "no unknown function"),
        ({"template": "f(a, z)"}, "'z', which is no column"),
        ({"template": "f(g(a))"}, "within another"),
        ({"template": "f(a) + f(a, b)"}, "different numbers"),
        ({"template": "f(a)*y"}, "is the target"),
        ({"nesting": "sin within cos"}, "no limit on nesting"),
        ({"prices": "sine=3"}, "did you mean 'sin"),
    ],
)
def test_a_mistake_gets_its_cure(options, complaint):
    with pytest.raises(ValueError, match=complaint):
        Case("a", **options)


@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        ("a/b", []),
        ("0.5*a/b/sqrt(1 + s^2/a^2)", []),
        ("3*a", [(3, "1/s")]),
        ("a/(b + 2.5)", [(2.5, "s")]),
        ("s/b*exp(-0.3*b)", [(0.3, "1/s")]),
        ("s/b/sqrt(1 - 0.01*a^2)", [(0.01, "1/m^2")]),
        ("2.5*sin(b) + a/b", [(1, "1/s"), (2.5, "m/s")]),
        ("max(a, 2.5)/b", [(2.5, "m")]),
    ],
)
def test_the_constants_that_need_units_are_those_that_the_search_pays_for(formula, wanted):
    case = Case(formula, units="a=m,b=s,s=m,y=m/s")
    units = case.job.column_units
    assert [(one.value, one.unit) for one in quantities(parse(formula), units, units["y"])] == wanted
    extra = case.traits(formula)["size"] - Case(formula).traits(formula)["size"]
    ones = sum(map(formula.count, ["(1 + ", "sin(b)", "max(a"]))  # constants of 1, which are cheaper
    uses = sum(isinstance(node, Name) for node in parse(formula).walk())
    assert UNIT_PRICE * len(wanted) - uses <= extra + ones <= UNIT_PRICE * len(wanted)
    assert wanted or extra + ones == -uses


@pytest.mark.parametrize(("ratio", "saving"), [(1, 0), (1000, 1), (1030, 1), (1500, 0)])
def test_a_constant_of_one_in_coherent_units_is_cheaper(ratio, saving):
    sizes = [
        Case(law, units="a=km,b=m,s=1,y=1").traits(law)["size"]
        for law in ("s/(1 + 3*a/b)", f"s/(1 + {ratio}*a/b)")
    ]
    assert sizes[0] - sizes[1] == saving


def test_units_find_a_law_in_a_few_noisy_rows():
    law, units = "q*e/(m*(w^2 + v^2))", "q=C,e=V/m,m=kg,w=1/s,v=1/s,y=m"
    found = search(table_of(law, rows=15, noise=0.03), 12, units=units).found(FormulaFindings)
    columns = {name: 3 * column for name, column in table_of(law).items()}
    assert evaluate(parse(found.formula), columns, 200) == pytest.approx(
        evaluate(parse(law), columns, 200), rel=0.1
    )
    assert not found.quantities


def test_units_come_from_the_headers_and_a_constant_is_printed_with_its_own(tmp_path, capsys):
    data = table_of("6.674e-11*m*n/r^2")
    rows = np.column_stack(list(data.values()))
    np.savetxt(
        path := tmp_path / "pull.csv", rows, "%.17g", ",", header="m (kg),n (kg),r (m),F (N)", comments=""
    )
    arguments = ["formula", str(path), "--target=F (N)", "--units=auto", "--generations=3", "--workers=1"]
    assert main.run(arguments) == 0
    shown = " ".join("".join(capsys.readouterr()).split())
    assert "6.674e-11 N*m^2/kg^2" in shown
    assert "cannot give" in shown


def test_a_change_of_scale_is_no_physical_constant():
    found = search(table_of("m*(v/3.6)^2/2"), units={"m": "kg", "v": "km/h", "y": "J"}).found(FormulaFindings)
    assert [one.number for one in found.quantities] == [pytest.approx(0.5)]


@pytest.mark.parametrize(
    ("template", "linear", "scale_free"),
    [
        ("f(a)*exp(-g(b))", [True, False], []),
        ("f(a)/g(b) + h(s)", [True, False, True], [1]),
        ("k*f(a)/(g(b) + h(s))", [True, False, False, False], [1, 3]),
        ("f(a)/(b + g(s))", [True, False], []),
    ],
)
def test_a_template_s_linear_unknowns_and_redundant_scales_are_known(template, linear, scale_free):
    _, found, gauges, _ = analysis(Case("a", template=template).dataset)
    assert (found, sorted(gauges)) == (linear, scale_free)


@pytest.mark.parametrize(
    ("law", "template", "bodies"),
    [
        ("(a + 2*b)*exp(-c^2)", "f(a,b)*exp(-g(c))", {"f(a, b)": "a + 2*b", "g(c)": "c^2"}),
        ("3e-9*a/(1 + b^2)*exp(-c/4)", "f(a)/g(b)*exp(-c/tau)", {"tau": "4", "g(b)": "1 + b^2"}),
        ("a*sin(b) + c*sin(d)", "g(a,b) + g(c,d)", {"g(a, b)": "a*sin(b)"}),
        ("c/(1 + (a - b)^2)", "c*f(a - b)", {}),
    ],
)
def test_a_template_is_kept_and_its_unknowns_are_reported(law, template, bodies):
    result = search(table_of(law), template=template)
    assert result.status == "solved"
    assert agrees(result.formula, law)
    for head, body in bodies.items():
        assert agrees(result.found(FormulaFindings).functions[head], body)


def test_no_formula_leaves_a_wrong_template():
    found = search(table_of("a*b"), 6, template="f(a) + g(b)").found(FormulaFindings)
    grid = {"a": np.array([1.0, 1, 3, 3]), "b": np.array([1.0, 3, 1, 3])}
    for member in found.front:
        assert evaluate(parse(member.formula), grid, 4) @ [1, -1, -1, 1] == pytest.approx(0, abs=1e-6)


def test_a_resumed_search_begins_from_the_earlier_unknowns():
    law = "(a + 2*s)/(9 + b)"
    case = Case(law, template="f(a,s)/g(b)", template_start={"f(a, s)": "a + 2*s", "g(b)": "9 + b"})
    assert case.error(template_solutions(case.dataset, np.random.default_rng(0))[-1]) < 1e-12
    job = FormulaJob(target="y", template="f(a)*g(b)")
    found = search(table_of("a/b"), template=job.template).found(FormulaFindings)
    assert job.continuing(found).template_start == found.functions != {}


@pytest.mark.parametrize(
    ("define", "law"),
    [
        ("softplus(u)=log(1 + exp(u))", "a*softplus(3*b - 2*c)"),
        ("dist(u,v)=sqrt(u^2 + v^2)", "dist(a, 2*b) + c"),
    ],
)
def test_the_search_uses_a_function_that_only_the_user_gave_it(define, law):
    result = search(table_of(law, define=define), define=define, operators=f"+,-,*,{define.split('(')[0]}")
    assert agrees(result.formula, law, define)
    shown = result.found(FormulaFindings).with_definitions
    assert define.split("(")[0] in shown
    assert agrees(to_text(parse(shown, define)), law, define, rel=1e-4)  # it is rounded to six digits


@pytest.mark.parametrize(
    ("nesting", "allowed", "refused"),
    [
        ("wave in wave", "sin(a)*cos(exp(s))", "sin(1 + a*cos(s))"),
        ("any in any=1", "exp(sin(a))*log(2 + cos(s))", "exp(sin(log(b)))"),
        ("sqrt in exp, / in /", "sqrt(1 + exp(s))/(1 + b)", "exp(sqrt(a))"),
        ("/ in /", "a/(1 + b)", "1/(1 + 1/b + a)"),
    ],
)
def test_a_limit_on_nesting_refuses_only_what_it_names(nesting, allowed, refused):
    assert np.isfinite(Case("a").traits(f"{allowed}; {refused}")["cost"]).all()
    assert np.isfinite(Case("a", nesting=nesting).traits(f"{allowed}; {refused}")["cost"]).tolist() == [
        True,
        False,
    ]


def test_no_formula_of_a_search_has_a_wave_in_a_wave():
    def waves(node):
        return [
            one for one in node.walk() if isinstance(one, Apply) and one.operator in ("sin", "cos", "tan")
        ]

    found = search(table_of("sin(3*cos(2*a))"), 6, nesting="wave in wave=0").found(FormulaFindings)
    assert {len(waves(wave)) for member in found.front for wave in waves(parse(member.formula))} == {1}


def test_a_price_is_paid_for_each_use():
    formulas = "sin(a) + sin(s); a/b; sqrt(a)*b; a + b"
    usual, priced = (Case("a", prices=text).traits(formulas)["size"] for text in (None, "sin=7,/=3,sqrt=2"))
    assert (priced - usual).tolist() == [10, 3, 2, 0]


def test_a_redundant_scale_is_not_fitted():
    case = Case("a/(1 + b)", template="f(a)/g(b)")
    fitted = genomes_of(
        case.evaluator.fit(
            template_solutions(case.dataset, np.random.default_rng(0)), case.data, SIMPLIFIED
        ).population
    )
    best = fitted[np.argmin(fitted["loss"], keepdims=True)]
    assert len(case.evaluator.fit_with_curvature(best, case.data, SIMPLIFIED).genes) == 2

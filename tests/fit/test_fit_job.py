import numpy as np
import pytest

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.fit.job import FitJob


def prepared(model, columns=("x",), **options):
    table = Table({name: np.arange(5.0) for name in (*columns, "y")})
    return FitJob(target="y", model=model, **options).prepared(table)


@pytest.mark.parametrize(
    ("model", "columns", "exact", "inputs"),
    [
        ("b1*x + b2", ["x", "b", "b3"], "b1*x + b2", ["x"]),
        ("a*(X - x0)", ["x"], "a*(x - x0)", ["x"]),
        ("sin(t/T)", ["t"], "sin(t/T)", ["t"]),
        ("slope*(TIME - time0) + time_half", ["time"], "slope*(time - time0) + time_half", ["time"]),
        ("Vmax*dose/(Km + dose)", ["dose", "V"], "Vmax*dose/(Km + dose)", ["dose"]),
        ("a*e^(-k*x)", ["x"], "a*exp(-k*x)", ["x"]),
        ("e^x + e", ["x"], "e**x + e", ["x"]),
        ("a*'Mass (kg)' + `pi`*pi", ["mass (kg)", "pi"], 'a*"mass (kg)" + "pi"*pi', ["mass (kg)", "pi"]),
        ("a*sin(sin) + lambda", ["sin", "lambda"], 'a*sin(sin) + "lambda"', ["sin", "lambda"]),
    ],
)
def test_names_are_sorted_into_columns_and_parameters(model, columns, exact, inputs):
    job = prepared(model, columns)
    assert (job.model, list(job.data.columns)) == (exact, ["y", *inputs])
    again = job.prepared(job.data)
    assert again.model_dump() == job.model_dump()


@pytest.mark.parametrize(
    ("model", "columns", "message"),
    [
        ("a*temprature + b", ["temperature"], "did you mean temperature"),
        ("a*temperature + b*temprature^2", ["temperature"], "did you mean temperature"),
        ("a*x + b*tmie", ["x", "time"], "did you mean time"),
        ("a*x + b*temp", ["x", "Temperature"], "did you mean Temperature"),
        ("a*x + b*mass", ["x", "mass (kg)"], 'did you mean "mass \\(kg\\)"'),
        ("a*x + b*'wind sped'", ["x", "wind speed"], "did you mean 'wind speed'"),
        ("a*x + b", ["time"], "uses no column.*'time'"),
        ("a*x + b", ["x", "B"], "a parameter or the column 'B'"),
        ("a*exp(-t/tau)", ["T", "time"], "the column 'T' or another, such as 'time'"),
        ("gaussian(x, a, b)", ["x"], "write gaussian\\(x\\), or gaussian\\(x, area, centre, sigma\\)"),
        ("a*x + b*pi", ["x", "pi"], "the column or the number"),
        ("a*x + y", ["x"], "its own target"),
        ("2*x", ["x"], "nothing to fit"),
        ("a*log(x)", ["x"], "undefined at data row 1, where log\\(x\\) is -inf"),
        ("a*sqrt(-1 - x)", ["x"], "undefined at data row 1"),
        ("a + b/x", ["x"], "undefined at data row 1"),
        ("+".join(f"b{k}*x" for k in range(65)), ["x"], "64 parameters"),
    ],
)
def test_a_doubtful_model_is_refused(model, columns, message):
    with pytest.raises(InputError, match=message):
        prepared(model, columns)


def test_a_guess_makes_any_name_a_parameter():
    assert prepared("times*time", ["time"], guess={"times": 1}).model == "times*time"


def test_a_row_may_pass_through_infinity():
    assert prepared("a*exp(-b*(1/x)) + c/(1 + (d/x)^2)").rows == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guess": {"rat": 1}}, "did you mean 'rate'"),
        ({"bounds": {"rate": (2, 1)}}, "lower one first"),
        ({"bounds": {"rate": (np.nan, 1)}}, "lower one first"),
        ({"bounds": {"rate": (0, None)}, "guess": {"rate": -1}}, "outside its bounds"),
        ({"bounds": {"rate": (1, 1)}}, "nothing to fit"),
        ({"weights": "w"}, "no column 'w'"),
        ({"shared": "rate"}, "name their column with --group"),
        ({"shared": "rat", "group": "x"}, "did you mean 'rate'"),
        ({"group": "x"}, "every row has its own label"),
        ({"derive": "log(2)/rate"}, "write it as half_life="),
        ({"derive": "twice=2*rat"}, "no parameter; did you mean 'rate'"),
        ({"derive": "rate=2*rate"}, "is taken"),
        ({"sigma": "x"}, "sigma 0 at data row 1"),
        ({"loss": "binomial"}, "between 0 and 1"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        prepared("rate*x", **options)


def test_rows_without_a_number_or_a_weight_are_counted_out():
    table = Table({"x": np.array([1, np.nan, 3, 4]), "y": np.ones(4), "w": np.array([1.0, 1, 0, 2])})
    job = FitJob(target="y", model="a*log(x)", weights="w")
    assert job.prepared(table).rows == len(job.prepared(table).data.notes) == 2
    with pytest.raises(InputError, match="negative"):
        job.prepared(Table({**table.columns, "w": -np.ones(4)}))

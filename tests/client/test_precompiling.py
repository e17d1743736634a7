from skerry import precompiling
from skerry.client import run
from skerry_agents.problems.formula.evaluation.batches import mutate_all, predict_all
from skerry_agents.problems.formula.problem import FormulaProblem
from skerry_agents.problems.formula.warm_up import compile_breeding


def test_breeding_is_compiled_ahead_for_the_types_that_a_search_gives_it(monkeypatch):
    seen = {mutate_all: set(), predict_all: set()}
    for kernel, signatures in seen.items():

        def spy(*arguments, kernel=kernel, signatures=signatures):
            signatures.add(tuple(map(kernel.typeof_pyval, arguments)))
            return kernel(*arguments)

        monkeypatch.setattr(f"skerry_agents.problems.formula.evaluation.evaluator.{kernel.__name__}", spy)
    compile_breeding()
    assert [len(signatures) for signatures in seen.values()] == [1, 1]
    run(next(FormulaProblem.warm_up_jobs()), workers=1).found()
    assert [len(signatures) for signatures in seen.values()] == [1, 1]


def test_each_process_starts_once_and_succeeds():
    precompiler = precompiling.Precompiler()
    for kind in ("formula", "fit", "formula"):
        precompiler.start(kind)
    (process,) = precompiler._processes.values()
    assert process.wait(300) == 0
    precompiler.close()


def test_a_process_that_cannot_start_is_done_without(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.executable", str(tmp_path / "missing"))
    (precompiler := precompiling.Precompiler()).start("formula")
    assert not precompiler._processes

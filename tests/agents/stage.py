"""A cluster agent with workers that are played by hand, on a clock that the test moves."""

from skerry.preparing import prepare
from skerry_agents.cluster.agent import ClusterAgent
from skerry_agents.cluster.store import Store
from skerry_agents.runner import deliver
from skerry_agents.worker.islands.island import new_archipelago
from skerry_agents.worker.parts import stage_spec
from skerry_shared.protocol.messages.blobs import Blob, PutChunk
from skerry_shared.protocol.messages.commands import GetProgress, JobSpec, Submit, Wanted
from skerry_shared.protocol.messages.envelope import CLUSTER, Post
from skerry_shared.protocol.messages.turns import Checkpoint, Orders, Report, Sync
from tests.toy import StagedJob, StagedProblem, line_job, loaded_line


def submission(job_id, parts=0, **options):
    """The message that submits a toy job, and the job's data."""
    staged = {"kind": StagedJob, "searches": parts} if parts else {}
    job = prepare(line_job(**{"seed": 0, **staged, **options})).job
    content = job.data.pack()
    return Submit(job=job_id, spec=JobSpec.of(job, Blob.of(content))), content


def champions():
    return loaded_line().initial_solutions.pack()


def checkpoint_after(turn):
    return Checkpoint(islands=turn.checkpoint.islands or new_archipelago(loaded_line(), turn.id.archipelago))


class Stage:
    def __init__(self, folder=None):
        self.store = Store(folder)
        self.agent = ClusterAgent(self.store)
        self.now = 100.0
        self.threads = {}  # of each living worker
        self.held = {}  # each worker's turns, by id
        self.stopped = set()

    def ask(self, message, sender="client"):
        posts = deliver(self.agent, Post(CLUSTER, message).encode(sender), self.now)
        self._obey(posts)
        return next((post.message for post in posts if post.address == sender), None)

    def upload(self, content):
        blob = Blob.of(content)
        for index in range(blob.chunks):
            self.ask(PutChunk(blob=blob, index=index, content=bytes(content[blob.span(index)])))
        return blob

    def submit(self, job_id, **options):
        submit, content = submission(job_id, **options)
        if isinstance(reply := self.ask(submit), Wanted):
            self.upload(content)
            reply = self.ask(submit)
        return reply

    def progress(self, job_id):
        return self.ask(GetProgress(job=job_id))

    def join(self, worker, threads=1):
        self.threads[worker], self.held[worker] = threads, {}
        self.sync(worker)

    def die(self, worker):
        del self.threads[worker], self.held[worker]

    def sync(self, worker, report=None):
        held = list(self.held[worker])
        return self.ask(Sync(worker=worker, threads=self.threads[worker], held=held, report=report), worker)

    def jobs_of(self, worker):
        return sorted(turn.job for turn in self.held[worker])

    def finish(self, worker, job=None, **fields):
        """Report the worker's oldest turn, or its oldest of `job`, and return the report."""
        turn = next(turn for turn in self.held[worker].values() if job in (None, turn.id.job))
        del self.held[worker][turn.id]
        if turn.checkpoint:
            usual = {"checkpoint": checkpoint_after(turn), "champions": champions()}
            usual |= {"evaluations": 10, "seconds": 1}
        elif turn.spec.kind == "staged" and turn.stage == 0:
            job = turn.spec.load()
            problem = StagedProblem(job, prepare(line_job()).table)
            usual = {"stage": stage_spec(problem, problem.plan(0, {}), turn.spec.data)}
        else:
            usual = {"findings": self.upload(b'{"slope": 3, "intercept": -2, "error": 0}')}
        report = Report(turn=turn.id, **{**usual, **fields})
        self.sync(worker, report)
        return report

    def wait(self, seconds):
        for _ in range(round(2 * seconds)):
            self.now += 0.5
            self._obey(self.agent.tick(self.now))
            for worker in self.threads:
                self.sync(worker)

    def _obey(self, posts):
        for post in posts:
            if isinstance(orders := post.message, Orders) and post.address in self.held:
                self.stopped.update(orders.stop)
                if orders.start:
                    self.held[post.address][orders.start.id] = orders.start

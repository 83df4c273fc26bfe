"""The report: experiments and a joint model in, figures and one HTML file out."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from chimein import evaluation, progress
from chimein.evaluation import Results, TooSmallError
from chimein.evaluation.replies import QUESTIONS
from chimein.files import PathLike, replacing
from chimein.readers import Source, read
from chimein.report import figures, findings
from chimein.topic_discourse import TopicDiscourseModel

Drawing = Callable[[float], Figure]


class Report:
    """Runs the replay, unless it is among `results`, and fits topics and modes to the whole community.

    Args:
        source: A community, or anything that `chimein.read` takes.
        results: Of other experiments on the same community, each of which adds a section.
        questions: The most replies that the replay asks about.
    """

    def __init__(
        self, source: Source, results: Iterable[Results] = (), *, questions: int = QUESTIONS, seed: int = 0
    ) -> None:
        self._community, self._seed = read(source), seed
        self.results = {each.experiment: each for each in results}
        try:
            if "replay" not in self.results:
                self.results["replay"] = evaluation.replay(self._community, questions=questions, seed=seed)
            self.answer = findings.answer(self.results["replay"])
        except TooSmallError as error:
            self.answer = f"It is too early to tell: {error}."
        self._joint = TopicDiscourseModel(seed=seed).fit(self._community)

    def figures(self, width: float = figures.WIDE) -> dict[str, Figure]:
        """Every figure of the page by name, `width` inches wide."""
        return {name: draw(width) for name, draw in self._drawings().items()}

    def html(self) -> str:
        """The page, which loads nothing and runs no script."""
        pictures = {
            name: {"wide": _address(draw(figures.WIDE)), "narrow": _address(draw(figures.NARROW))}
            for name, draw in progress.track(self._drawings().items(), "Drawing")
        }
        replay = self.results.get("replay")
        topics, modes = findings.themes(self._community, self._joint.words, self._seed)
        templates = Environment(
            loader=PackageLoader("chimein.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return templates.get_template("report.html").render(
            answer=self.answer,
            community=self._community,
            results=self.results,
            pictures=pictures,
            seed=self._seed,
            topics=topics,
            modes=modes,
            hit_rates=replay and findings.hit_rates(replay),
            rival=replay and findings.strongest_rival(replay),
            case=replay and findings.case(self._community, replay),
        )

    def save(self, path: PathLike) -> None:
        page = self.html()
        with replacing(path) as file:
            file.write(page.encode())

    def _drawings(self) -> dict[str, Drawing]:
        posts = self._joint.labels.with_columns(self._community.posts["created_at"])
        drawings: dict[str, Drawing] = {
            "topics": partial(figures.topics, posts, self._joint.words.topic_names())
        }
        for name, results in self.results.items():
            if "ranking" in results.names:
                drawings[name] = partial(figures.comparison, results["ranking"])
        if (replay := self.results.get("replay")) and len(replay["history"]):
            history = replay["history"].remove(system="inbox")  # Its line would hide that of latest.
            drawings["history"] = partial(figures.trend, history, "earlier_posts", "Posts written before")
        if zeng := self.results.get("zeng"):
            drawings |= {
                "zeng_history": partial(
                    figures.trend, zeng["history"], "history", "Share of each conversation that trains"
                ),
                "sparsity": partial(
                    figures.trend, zeng["sparsity"], "conversations", "Conversations in training"
                ),
                "participation": partial(figures.participation, zeng["participation"]),
            }
        if huang := self.results.get("huang"):
            drawings |= {
                "perplexity": partial(figures.smoothers, huang["grid"], "perplexity"),
                "accuracy": partial(figures.smoothers, huang["grid"], "accuracy"),
                "own_shares": partial(figures.own_shares, huang["members"]),
            }
        return drawings


def _address(figure: Figure) -> str:
    image = io.BytesIO()
    # Text stays text, for the browser to draw in any script, and ids are the same in every run.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "chimein"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Matplotlib only measures them.
        figure.savefig(image, format="svg", transparent=True, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()

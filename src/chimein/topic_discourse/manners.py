"""The manners of speaking that a mode may be named for, and the tokens that give each away."""

from collections.abc import Mapping
from typing import NamedTuple

EMOJI, HASHTAG = "EMOJI", "HASHTAG"
"""As signs, these stand for every token of their kind."""


class Manner(NamedTuple):
    name: str
    plain: float
    """The share of a mode's tokens at which a reader could not miss it."""
    signs: str = ""
    """Its cues in any language."""
    words: Mapping[str, str] = {}
    """Its cues by language, since "i" and "no" mean other things elsewhere."""

    def cues(self, language: str) -> frozenset[str]:
        return frozenset(f"{self.signs} {self.words.get(language, '')}".split())


PASTED = (
    Manner("code", 0.15, "{ } }} {{ ; = == ( ) )) :: * // && ` ```"),
    Manner("logs", 0.2, "NUMBER / \\ | [ ] - : error warning info debug line traceback"),
    Manner("markup", 0.2, '< > " “ ” ='),
)
"""What a mode is if it has more signs than sentences."""

QUOTATIONS = Manner("quotations", 0.06, '" “ ” « » „ 「 」 > >> >>> quote')
SNIPPETS = Manner("code snippets", 0.06, "= == { } {{ }} :: ` ``` -- / \\ _ <")

# fmt: off
SPOKEN = (
    Manner("questions", 0.025, "? ?? ??? ¿ ؟"),
    Manner("links", 0.025, "URL"),
    Manner("replies to others", 0.08, "MENTION"),
    Manner("hashtags", 0.1, HASHTAG),
    Manner("emoji", 0.03, EMOJI),
    Manner("exclamations", 0.04, "! !! !!! ¡"),
    Manner("numbers", 0.07, "NUMBER % $ € £ ¥"),
    QUOTATIONS,
    SNIPPETS,
    Manner("jokes", 0.01, "lol lmao haha hahaha jaja jajaja mdr kkk kkkk ахаха 哈哈 😂 🤣"),
    Manner(
        "thanks", 0.01,
        "thanks thank thx grateful appreciate appreciated danke dank merci gracias obrigado obrigada grazie "
        "bedankt kiitos dzięki dziękuję teşekkürler спасибо дякую شكرا 谢谢 感谢 がと 감사합니다 🙏",
    ),
    Manner("first-hand accounts", 0.05, words={
        "en": "i my me i'm i've i'd", "de": "ich mein meine mir mich", "fr": "je j'ai mon ma mes moi",
        "es": "yo mi mis me tengo", "pt": "eu meu minha tenho", "it": "io mio mia mi ho", "nl": "ik mijn mij",
        "ru": "я меня мне мой", "zh": "我的 我是 我在 我也", "ja": "私は 私の",
    }),
    Manner("advice", 0.06, words={
        "en": "you your you'll should try need if", "de": "du dein deine kannst solltest musst",
        "fr": "tu vous ton votre peux pouvez faut", "es": "puedes debes tienes tu prueba",
        "pt": "você seu sua pode tente", "it": "puoi devi tuo prova", "nl": "je jouw kun moet probeer",
        "ru": "вы вам ты тебе попробуйте попробуй нужно", "zh": "你可 可以 建议 试试",
    }),
    Manner("talk about people", 0.04, words={
        "en": "he she his her him he's she's they their them they're", "de": "er ihn ihm seine ihnen",
        "fr": "ils elle elles lui leur eux", "es": "él ella ellos ellas", "pt": "ele ela eles elas dele dela",
        "it": "lui lei loro", "nl": "hij zij hem hun", "ru": "он она они его их", "zh": "他们 她们 他的 她的",
    }),
    Manner("speaking for a group", 0.03, words={
        "en": "we our us we're we've let's", "de": "wir uns unser unsere", "fr": "nous notre nos",
        "es": "nosotros nuestro nuestra nos", "pt": "nós nosso nossa", "it": "noi nostro nostra",
        "nl": "wij we ons onze", "ru": "мы нас нам наш", "zh": "我们",
    }),
    Manner("agreement", 0.015, words={
        "en": "yes yeah yep agree agreed exactly absolutely", "de": "ja genau stimmt",
        "fr": "oui d'accord exactement", "es": "sí exacto acuerdo", "pt": "sim concordo exatamente",
        "it": "sì esatto d'accordo", "nl": "ja precies klopt", "ru": "да согласен согласна",
        "zh": "同意 没错",
    }),
    Manner("objections", 0.05, words={
        "en": "no not but don't doesn't isn't cannot wrong disagree",
        "de": "nein nicht aber kein keine falsch", "fr": "non pas mais faux",
        "es": "no pero falso", "pt": "não mas errado", "it": "no non ma",
        "nl": "nee niet maar geen", "ru": "нет не но", "zh": "不是 但是 不对",
    }),
    Manner("opinions", 0.025, words={
        "en": "think would could maybe perhaps probably seems believe imo", "de": "denke finde glaube würde",
        "fr": "pense crois serait", "es": "creo pienso sería", "pt": "acho penso seria",
        "it": "penso credo sarebbe", "nl": "denk vind zou", "ru": "думаю считаю кажется", "zh": "觉得 认为",
    }),
    Manner("explanations", 0.12, words={
        "en": "is are of which because that", "de": "ist sind weil dass also",
        "fr": "est sont parce donc car", "es": "es son porque", "pt": "é são porque", "it": "è sono perché",
        "nl": "is zijn omdat dus", "ru": "это потому который", "zh": "因为 所以",
    }),
    Manner("congratulations", 0.015, words={
        "en": "congratulations congrats happy proud honored honor celebrate",
    }),
    Manner("announcements", 0.025, words={
        "en": "today tomorrow tonight breaking live join announce released",
    }),
    Manner("problem reports", 0.02, words={"en": "error errors issue problem fails failed tried bug crash"}),
)
# fmt: on

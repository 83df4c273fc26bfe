"""Communities in which each conversation and each member has one known subject."""

from dataclasses import dataclass
from functools import cache

import numpy as np

import chimein
from chimein import Community, Recommender

START, HOUR, DAY = 1_700_000_000, 3600, 86_400
CONVERSATIONS, MEMBERS = 480, 5
"""In all, and for each subject."""
LINK = "https://paste.example/a"

SUBJECTS = {
    "en": {
        "stars": "telescope nebula eyepiece comet galaxy orbit mirror tripod aperture planet eclipse meteor",
        "bread": "dough yeast oven crust flour rye loaf crumb gluten bakery baguette leaven",
        "bikes": "bicycle chain pedal saddle brake spoke tyre helmet gear sprocket handlebar puncture",
        "plants": "tomato compost seedling mulch aphid trellis shovel hedge tulip orchard manure weed",
        "music": "violin rosin chord melody tempo cello sonata octave concert rhythm fiddle quartet",
        "boats": "anchor mast keel rudder harbour sail hull buoy tide cabin dinghy mooring",
    },
    "de": {
        "stars": "teleskop nebel okular komet galaxie umlaufbahn spiegel stativ blende planet mond meteor",
        "bread": "teig hefe ofen kruste mehl roggen laib krume kleber bäckerei brötchen sauerteig",
        "bikes": "fahrrad kette pedal sattel bremse speiche reifen helm schaltung ritzel lenker panne",
        "plants": "tomate kompost sämling mulch blattlaus spalier schaufel hecke tulpe beet dünger unkraut",
        "music": "geige bogen akkord melodie tempo cello sonate oktave konzert rhythmus saite quartett",
        "boats": "anker mast kiel ruder hafen segel rumpf boje flut kajüte jolle steg",
    },
    "zh": {
        "stars": "星云 目镜 彗星 银河 轨道 行星 日食 流星 月亮 光圈 星座 宇宙",
        "bread": "面团 酵母 烤箱 面粉 黑麦 吐司 发酵 黄油 烘焙 面包 奶油 麦芽",
        "bikes": "单车 链条 踏板 车座 刹车 辐条 轮胎 头盔 齿轮 车把 骑行 车架",
        "plants": "番茄 堆肥 幼苗 蚜虫 花盆 铲子 篱笆 玫瑰 果园 肥料 杂草 种子",
        "music": "提琴 松香 和弦 旋律 节奏 钢琴 乐谱 音阶 琴弓 演奏 乐队 音符",
        "boats": "船锚 桅杆 龙骨 船舵 港口 帆船 船体 浮标 潮汐 船舱 码头 航海",
    },
}
CHATTER = {
    "en": "the and with my is of for a that this question idea problem advice maybe",
    "de": "der die und mit mein ist von für ein das frage idee problem rat vielleicht",
    "zh": "的 了 我 是 在 和 这个 一个 问题 想法 建议 也许",
}
NAME = {"en": "hobbyhub", "de": "basteltreff", "zh": "乐园"}
"""The community's own, which most posts have."""
WEEKDAY = {"en": "tuesday", "de": "dienstag", "zh": "周二"}
"""Rare, and in posts on any subject."""


def subject_of(name):
    """Of a member or a conversation, whose id starts with it."""
    return name.partition("-")[0]


def words_of(subject, language="en"):
    return SUBJECTS[language][subject].split()


def text_on(subject, rng, language="en", words=6):
    """Chinese has no spaces, so its pairs of characters also straddle words."""
    chosen = [
        *rng.choice(words_of(subject, language), words, replace=False),
        *rng.choice(CHATTER[language].split(), 7),
        *[NAME[language]] * (rng.random() < 0.7),
        *[WEEKDAY[language]] * (rng.random() < 0.02),
    ]
    text = ("" if language == "zh" else " ").join(rng.permutation(chosen))
    return text + f" {LINK}" * (rng.random() < 0.05)


@cache
def planted(language="en") -> Community:
    """A conversation starts every three hours. Every fifth is not answered."""
    rng, posts = np.random.default_rng(0), []
    for number in range(CONVERSATIONS):
        subject = list(SUBJECTS[language])[number % 6]
        name = f"{subject}-{number}"
        for place, member in enumerate(rng.permutation(MEMBERS)[: 3 if number % 5 else 1]):
            posts.append(
                {
                    "post_id": f"{name}.{place}" if place else name,
                    "parent_id": name if place else None,
                    "author": f"{subject}-fan{member}",
                    "created_at": START + (3 * number + 4 * place) * HOUR,
                    "title": None
                    if place
                    else " ".join([*rng.choice(words_of(subject, language), 2), str(number)]),
                    "text": text_on(subject, rng, language),
                }
            )
    return chimein.read(posts)


@cache
def fitted_on(language="en") -> Recommender:
    """Shared: for tests that change nothing."""
    return Recommender(topics=6).fit(planted(language))


@dataclass
class Forum:
    """A copy of a fitted recommender, to post in."""

    recommender: Recommender
    now: float

    @classmethod
    def of(cls, language="en"):
        return cls(
            Recommender.from_contents(fitted_on(language).to_contents()), planted(language).seconds[-1]
        )

    def say(self, post_id, author, text, **more):
        self.now += 60
        self.recommender.observe(
            {"post_id": post_id, "author": author, "created_at": self.now, "text": text, **more}
        )
        return post_id


def ids(found):
    return [one.conversation_id for one in found]

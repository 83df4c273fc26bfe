"""The phrases that tell questions from adverts and announcements, as patterns for lower-case text.

English has the most. Other languages have their commonest here, and `askers` learns more.
"""

import re


def _words(alternatives: str, unspaced: str = "(?!)") -> re.Pattern[str]:
    """Any one of the alternatives, as whole words. A line break parts them as a bar does."""
    spaced = "|".join(line.strip() for line in alternatives.strip().splitlines())
    return re.compile(rf"(?<!\w)(?:{spaced})(?!\w)|{unspaced}")


LINK = re.compile(r"(?:https?://|www\.)\S+|\b[\w-]{2,60}\.(?:com|net|org|io|biz|info|ru|example)\b\S*")
NOT_PROSE = re.compile(r"```.*?```|\[code\].*?\[/code\]|^>[^\n]*|^-- ?\n.*", re.DOTALL | re.MULTILINE)
"""Code, quotations and a mail's signature."""

EMPTIED = re.compile(
    r"""\W*(?:
    (?:(?:this|the)\ )?(?:(?:post|topic|message|comment|content)\ )?(?:(?:was|has\ been)\ )?
    (?:deleted|removed|withdrawn|redacted|flagged)(?:\ by\ [^\n.)\]]{1,100}|\ and\ anonymi[sz]ed\ .{1,60})?
    |(?:\w+\ ){0,3}(?:gelöscht|entfernt|supprimée?|eliminad[oa]|borrad[oa]|eliminato|verwijderd|excluíd[oa]
    |removid[oa]|удал[её]н[оа]?)(?:\ (?:par|por|von|dall'|door|pelo|автором)[\w' ]{0,20})?
    |.{0,12}(?:已删除|削除されました|삭제됨|삭제되었습니다)
    )?\W*""",
    re.VERBOSE,
)
"""Matches the whole of a body that says nothing, or only that it is gone."""

QUESTION_MARK = re.compile(
    r"[¿؟፧՞‽]|\?(?![a-z0-9_=>])(?<![=<(]\?)|(?<=[α-ωά-ώ]);|(?:[吗嗎]|[でま]すか|ไหม|나요|까요)(?!\w)"
)
"""Not one in code, nor one that stands for a lost accent. Greek has a semicolon, and some have a particle."""

REQUEST = _words(
    r"""
    how (?:to|do|does|can|could|should|would)|is (?:there|it possible)
    (?:any|some) ?(?:one|body) (?:know|help)s?
    (?:does|has|can|could|did) (?:any|some) ?(?:one|body)|any (?:ideas?|help|advice|hints?|tips|pointers|way)
    any (?:suggestions?|thoughts|clues?|guidance)|(?:please|pls|plz|kindly),? (?:help|advise|explain|tell)
    (?:need|needs|appreciate) (?:some |your |any |a )?(?:help|advice|way)|help (?:me|needed|please)
    thanks? (?:you )?in advance|(?:i'm|i am|i was|i) wonder(?:ing)?|questions? (?:about|on|regarding)
    (?:i'm|i am|we're|we are|i've been|i have been) (?:trying|looking for)|i (?:need|want) (?:to|an?)
    (?:i'd|we'd|(?:i|we) would) like to(?! announce| share| present| thank| introduce| invite| show)
    (?:would|will|'d) be (?:\w+ )?(?:nice|great|useful|helpful|better)|i would prefer|i suggest
    (?:i'd|i would) love to|feature request|wishlist
    (?:for|appreciate) (?:your|any) help
    ayuda|alguien sabe|cómo (?:puedo|se)|necesito|ajuda|alguém sabe|como (?:faço|posso)|preciso de
    quelqu'un|comment (?:faire|puis-je)|besoin d'aide|merci d'avance|hilfe|(?:weiß|kann|hat) jemand
    wie kann|aiuto|qualcuno sa|come (?:posso|faccio)|weet iemand|hoe kan|помогите|подскажите|pomocy|yardım
    """,
    "请问|請問|求助|请教|如何|怎么|怎麼|为什么|教えて|質問|질문|어떻게|كيف|مساعدة",
)
TROUBLE = _words(
    r"""
    (?:can't|cant|cannot|can not|couldn't|could not|unable to|not able to)(?! wait| believe| thank| resist)
    (?:does|do|did|is|wo|are|will)(?:n'?t| not) (?:seem|work|load|start|run|show|build|open|connect)\w*
    not (?:work|load|show|render|updat|start|respond)ing|no longer|stopped working|won't|doesn't|does not
    errors?|exception|traceback|segfaults?|fail(?:s|ed|ing|ure)?|crash(?:es|ed|ing)?|hangs|freezes
    broken|breaks|problems?|trouble|issue|bug|stuck|struggling|wrong
    incorrect(?:ly)?|strange|weird|unexpected|odd|ignored
    (?:is|are|stays?|comes? up) (?:blank|empty|missing)|(?:shows?|does|returns?) nothing|nothing happens
    no (?:puedo|funciona|consigo)|não (?:consigo|funciona)|problema|erro|errore|non (?:riesco|funziona)
    erreur|problème|ne (?:fonctionne|marche) (?:pas|plus)|n'arrive pas|fehler(?:meldung)?
    (?:funktioniert|geht) nicht
    werkt niet|foutmelding|ошибк\w+|проблема|не (?:работает|могу|получается)|błąd|nie działa|hata|çalışmıyor
    """,
    "报错|错误|錯誤|无法|無法|失败|エラー|できません|できない|動かない|오류|에러|مشكلة|خطأ|لا يعمل",
)
FIRST_PERSON = _words("i|i'm|i've|my|me")

SELLING = _words(
    r"""
    cheap(?:est)?|discounts?|coupons?|promo(?: code)?
    (?:best|low|lowest|unbeatable|great|affordable) (?:prices?|rates)
    for sale|casino|viagra|loans?|refinanc\w+|forex|replica|guaranteed?
    free (?:shipping|trial|quote|delivery|spins)
    limited (?:time|offer)|special offer|(?:best|great|top) deals?|toll.free|helpline|whatsapp|earn|bonus
    \d+ ?% off
    barat[oa]s?|descuentos?|descontos?|ofertas?|pas cher|günstige?|billige?|rabatt|sconto|скидк\w+|дешево
    недорого
    """,
    r"[$€£¥₹] ?\d\d|\d ?[€₽]|(?<![\w+])(?:\+\d{1,3}|1-8\d\d)[ (-]+\d{3}[ )-]+\d{3}"
    "|优惠|代开|加微信|激安|格安",
)
PITCH = _words(
    r"""
    (?:buy|order|call|shop|book|apply|register|sign up|subscribe|join|download|try it|act) (?:now|today|here)
    click here|(?:visit|contact|call|dm) (?:us|our)|look no further|we (?:offer|provide|sell|deliver)
    don't miss
    our (?:services?|store|shop|experts|prices|offers?)|check out (?:my|our)
    are you (?:looking|tired|struggling)
    (?<![\w,] )(?:looking for|tired of|need|want|do you (?:want|need))(?=[^.?\n]{1,80}\?)
    compr[ae] (?:ya|ahora|agora)|visit[ae]|achetez|visitez|jetzt (?:kaufen|bestellen)|besuchen sie|закажите
    звоните
    """,
    "立即购买|点击|今すぐ",
)
ANNOUNCING = _words(
    r"""
    (?:pleased|happy|proud|excited|glad|thrilled|like) to (?:announce|share|present|introduce)|announcing
    (?:is|are) now (?:available|live|open|out)|(?:just|been) (?:released|published|launched|uploaded)|heads.up
    release notes|call for (?:papers|proposals|speakers)|we(?:'re| are) hiring|save the date
    scheduled maintenance|will be (?:down|offline|unavailable|read.only|closed)
    (?:i|we)(?:'ve| have)? (?:just )?(?:made|wrote|built|released) (?:this|a little|a small)|join us
    (?:want|wanted) to share
    (?:this is an?|an) (?:automat\w+|system.generated) (?:message|summary|notification|reply|post)
    out of (?:the )?office
    hope (?:\w+ ){1,4}(?:useful|helpful|help someone)|(?:feedback|comments?) (?:is |are )?welcome
    (?:might|may|could) be useful (?:to|for) (?:some|any|other)\w*|in case any ?one|fyi|to share with
    virus|anunciamos|ya está disponible|annoncer|ankündigung|ist (?:jetzt|ab sofort) verfügbar
    """,
    "正式发布|リリースしました",
)
HEADLINE = _words(
    r"""
    announc\w+|ann|released|is (?:out|here|live)|now available|new (?:release|version)|introducing|welcome to
    how to(?=:)|new package|rules|snippet
    what's new|showcase|tutorial|newsletter|webinar|meetup|hiring|psa|reminder|anuncio|annonce|анонс|релиз
    """,
    "公告|お知らせ|공지",
)
"""The same, for words that only mean it in a title."""

_DONE = (
    "solved|resolved|fixed|answered|resuelto|solucionado|resolvido|résolu|gelöst|erledigt|risolto|opgelost"
    "|решено"
)
TAGGED_SOLVED = re.compile(
    rf"[\[(【](?:\w+ly)? ?(?:{_DONE}|closed|已解决|解決済み?) ?[\])】]|^(?:{_DONE}) ?[:-]"
)
SOLVED = _words(
    rf"""
    {_DONE}|never ?mind|nvm|(?:figured|worked|sorted) (?:it|this|that) out|figured out
    my (?:bad|mistake|fault)
    (?:found|discovered) (?:the|a|my) (?:\w+ )?(?:solution|answer|problem|cause|fix|issue|mistake|workaround)
    found it|(?:able to|managed to|did) (?:solve|resolve|fix)|(?:turns|turned) out|(?:this|patch) fixes
    (?:the|my) (?:issue|problem|cause) was|my solution|got (?:an? )?workaround
    got it(?: working)?|made it work|(?:it's|everything is) (?:ok|fine|correct) now
    (?:it|this|that|everything) (?:now works|works now|worked|is working now)
    (?:works|working) (?:\w+ )?now|now it work(?:s|ed)
    (?:please )?(?:ignore|disregard) (?:this|my)|did the trick|answer(?:ing)? my own
    the (?:solution|fix) (?:is|was)
    (?:solution|resolution)(?=:)|(?:the|my) workaround is|ya funciona|lo (?:resolví|solucioné)|resolvi
    j'ai trouvé|разобрался|разобралась
    """,
    "解决了|已解决|解決しました|自己解決|해결했|تم الحل",
)
DOUBT = _words(
    r"""
    not|never(?! ?mind)|no(?! longer)|\w+n't|cannot|still|if|whether|how|hope|be|thought
    (?:any|some) ?(?:one|body)
    nicht|pas|não|non|niet|не|sin
    """,
    "没|未",
)
"""Before a word such as "solved" in its clause, this takes it back."""
UNSOLVED = _words(r"but|however|still|bump|again|spoke too soon|pero|mais|aber|ma|но")
EDIT = re.compile(r"\b(?:(?:edit|update|upd)\d? ?:|never ?mind[,.!])")
"""Where an afterthought starts in an opening post."""

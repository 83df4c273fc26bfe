"""Everything that simulated members can say."""

# Each topic's subjects, and two remarks on each subject.
TOPICS = {
    "baking": {
        "sourdough starter": (
            "My sourdough starter doubles overnight on rye flour.",
            "A cold kitchen makes the starter sluggish and the loaf sour.",
        ),
        "oven": (
            "Steam in the oven gives the loaf a glossy crust.",
            "My oven scorches the crust before the crumb is baked.",
        ),
        "dough": (
            "Wet dough needs folding more than kneading.",
            "I proof the dough in the fridge and bake at dawn.",
        ),
        "flour": (
            "Stoneground flour makes thirsty dough and a nutty loaf.",
            "With cheap flour the crumb bakes dense and gummy.",
        ),
        "pastry": (
            "Frozen butter keeps the pastry flaky in the oven.",
            "My croissant pastry leaks butter as it bakes.",
        ),
        "yeast": (
            "Half the yeast and a longer proof made a sweeter loaf.",
            "Old yeast left my brioche dough flat.",
        ),
    },
    "cycling": {
        "chain": (
            "A waxed chain keeps the gears silent on a wet ride.",
            "My chain skips on every steep climb.",
        ),
        "saddle": (
            "Raising the saddle saved my knees on the climb.",
            "A leather saddle softens after a month of riding.",
        ),
        "brakes": (
            "Disc brakes squeal on a wet descent but stop the bike.",
            "My brakes rub the wheel whenever I pedal hard.",
        ),
        "tyres": (
            "Wider tyres make the bike faster on gravel.",
            "Tubeless tyres have not had a puncture in fifty rides.",
        ),
        "gears": (
            "Low gears let me pedal a loaded bike up any climb.",
            "A bent derailleur had my gears jumping all ride.",
        ),
        "commute": (
            "My commute by bike is all towpath and gravel.",
            "Mudguards and a bright helmet make the commute an easy ride.",
        ),
    },
    "astronomy": {
        "telescope": (
            "Even a small telescope shows the rings of Saturn.",
            "The telescope mirror must cool before the stars look sharp.",
        ),
        "eclipse": (
            "During the eclipse the moon turned copper and the stars came out.",
            "Clouds covered the sky a minute before the eclipse.",
        ),
        "comet": (
            "The comet hangs low in the sky, just under Jupiter.",
            "Binoculars show the comet better than my telescope.",
        ),
        "eyepiece": (
            "A wide eyepiece fits the whole nebula in view.",
            "Dew fogged the eyepiece just as Jupiter rose.",
        ),
        "nebula": (
            "The Orion nebula glows green under a dark sky.",
            "The moon washes out every faint nebula and galaxy.",
        ),
        "meteor shower": (
            "I counted forty meteors under a moonless sky.",
            "A meteor shower needs a deckchair, not a telescope.",
        ),
    },
    "gardening": {
        "compost": (
            "Leaves and grass rot into compost that loosens clay soil.",
            "Worms dig the compost into the beds for me.",
        ),
        "tomatoes": (
            "Tomatoes split when the soil dries between waterings.",
            "Blight took the tomatoes a week before harvest.",
        ),
        "seedlings": (
            "Slugs ate my seedlings the night I planted them.",
            "I sow in compost and keep the seedlings from frost.",
        ),
        "greenhouse": (
            "The greenhouse keeps frost off the tomatoes until autumn.",
            "Aphids found every seedling in the greenhouse.",
        ),
        "roses": (
            "Prune roses hard and mulch the roots with compost.",
            "My roses bloom twice in heavy soil.",
        ),
        "mulch": (
            "Straw mulch keeps the soil damp and the weeds down.",
            "Slugs hide under the mulch beside my seedlings.",
        ),
    },
    "chess": {
        "gambit": (
            "The gambit gives a pawn for a raging attack on the king.",
            "My opponent declined the gambit and pinned my knight.",
        ),
        "endgame": (
            "In a rook endgame an active king is worth a pawn.",
            "I turned a won endgame into stalemate.",
        ),
        "knight sacrifice": (
            "The knight sacrifice forces checkmate in five.",
            "After the sacrifice my opponent simply traded queens.",
        ),
        "tournament": (
            "I blundered a rook in the last round of the tournament.",
            "My first tournament opponent was nine and took my queen.",
        ),
        "bishop pair": (
            "Two bishops beat two knights once the pawns are traded.",
            "My bishop spent the endgame stuck behind its own pawns.",
        ),
        "blitz clock": (
            "In blitz I blunder the queen with seconds on the clock.",
            "My opponent's clock ran out one move from checkmate.",
        ),
    },
    "music": {
        "guitar": (
            "Fresh strings make an old guitar ring on every chord.",
            "My guitar drifts out of tune halfway through a song.",
        ),
        "chords": (
            "A minor chord before the chorus lifts the whole song.",
            "Barre chords on guitar drown out my melody.",
        ),
        "piano": (
            "I find the melody on piano and add chords later.",
            "The rehearsal piano is a semitone out of tune.",
        ),
        "drums": (
            "The drums rush the tempo in every chorus.",
            "Brushes on the drums leave room for bass and melody.",
        ),
        "amplifier": (
            "A valve amplifier warms up the guitar and the bass.",
            "The amplifier hummed through every quiet song of the gig.",
        ),
        "rehearsal": (
            "Our band starts each rehearsal at half tempo.",
            "One rehearsal before the gig, the band rewrote the chorus.",
        ),
    },
    "programming": {
        "compiler": (
            "The compiler caught the bug before the code ever ran.",
            "A newer compiler inlines the function and halves the runtime.",
        ),
        "database": (
            "One index made the database query instant.",
            "A bug in my script locked the database server.",
        ),
        "debugger": (
            "The bug vanishes whenever the debugger is attached.",
            "Stepping through the code in a debugger found the bad function.",
        ),
        "cache": (
            "A stale cache had the server running old code.",
            "The cache hides a slow query until the server restarts.",
        ),
        "refactor": (
            "The refactor deleted half the code and one ancient bug.",
            "I refactor one function per commit.",
        ),
        "deploy script": (
            "Our deploy script migrates the database, then restarts the server.",
            "One bad commit to the script broke every deploy.",
        ),
    },
    "hiking": {
        "boots": (
            "Stiff boots grip the ridge but blister on the trail.",
            "My boots filled with bog a mile from camp.",
        ),
        "tent": (
            "We pitched the tent below the summit, out of the wind.",
            "A lighter tent took a kilo out of my backpack.",
        ),
        "ridge trail": (
            "The ridge trail reaches the summit before the valley wakes.",
            "Fog hid every cairn on the ridge trail.",
        ),
        "backpack": (
            "A backpack should sit on the hips for a long hike.",
            "Tent and stove ride at the bottom of my backpack.",
        ),
        "compass": (
            "Map and compass got us off the mountain in fog.",
            "The compass pointed to the valley and the trail did not.",
        ),
        "camp stove": (
            "My stove sulks in the wind at a mountain camp.",
            "Tea from the stove on the summit is worth the hike.",
        ),
    },
}

# Each mode's ways to bring up a subject, and its ways to sign off.
MODES = {
    "asking": (
        (
            "Does anyone know how to get the {} right?",
            "What am I doing wrong with the {}?",
            "Could someone explain the {} to a beginner?",
            "Quick question: how do you handle the {}?",
            "Where should I start with the {}?",
            "Does anyone have advice on the {}?",
        ),
        ("Any ideas?", "Is that normal?", "What would you do?", "Can anyone help?", "How does that work?"),
    ),
    "arguing": (
        (
            "No, I disagree about the {}.",
            "Sorry, but the {} cannot be the reason.",
            "That is simply not true of the {}.",
            "I doubt the {} matters, whatever people claim.",
            "But you are mistaken about the {}.",
            "No, I am not convinced about the {}.",
        ),
        ("The evidence is not there.", "That claim is a myth.", "I still disagree.", "I am not convinced."),
    ),
    "sharing links": (
        (
            "Here is a guide to the {}.",
            "Found a detailed article on the {}.",
            "Just posted my notes on the {}.",
            "Here is a short video on the {}.",
            "New article on the {}, with photos.",
            "Bookmarked this guide to the {}.",
        ),
        ("Full guide:", "Read more here:", "Link:", "Notes and photos here:"),
    ),
    "agreeing": (
        (
            "Yes, exactly right about the {}.",
            "Totally agree on the {}.",
            "Same experience with the {}, yes.",
            "Absolutely, good point about the {}.",
            "Agreed, spot on about the {}.",
            "Yes, I agree completely on the {}.",
        ),
        ("Exactly the same for me.", "So true.", "Well said, I agree.", "Yes, absolutely."),
    ),
    "thanking": (
        (
            "Thanks so much for the tip on the {}!",
            "Thank you, that sorted out the {}!",
            "Really appreciate your help with the {}!",
            "Brilliant, thanks for explaining the {}!",
            "So grateful for your help with the {}!",
            "Thank you all for the tips on the {}!",
        ),
        ("Thanks again!", "Much appreciated! 🙏", "Cheers! 😊", "You are all so kind!"),
    ),
}
OPENING_MODES = 3
"""Only the first modes can open a conversation: there is nobody yet to agree with or to thank."""

# For each opening mode, with the subject and the conversation's own made-up name.
TITLES = (
    (
        "Help with the {subject}?",
        "Beginner's question about the {subject}",
        "Has anyone tried the {name} {subject}?",
        "What happened to my {subject}?",
        "Is {name} right about the {subject}?",
        "{name} {subject}: where do I start?",
    ),
    (
        "We worry too much about the {subject}",
        "{name} is wrong about the {subject}",
        "Unpopular opinion on the {subject}",
        "The case against the {name} {subject}",
        "Stop blaming the {subject}",
        "Three myths about the {subject}",
    ),
    (
        "The {name} guide to the {subject}",
        "A year of notes on the {subject}",
        "{name} on the {subject}, with photos",
        "The best thing I have read on the {subject}",
        "A field report on the {name} {subject}",
        "What {name} taught me about the {subject}",
    ),
)
ASIDES = ("{} says so too.", "I first saw it at {}.", "It came up at {}.", "{} was the same.")

PET_WORDS = """
    blimey crikey gosh golly yikes whoa jeepers huzzah phew oof aha ooh yowza wowee sheesh zounds
    egad alas ahoy howdy righto cripes strewth gadzooks bravo presto voila eureka shucks drat yippee hooray
    jinkies zoinks bingo mercy heavens goodness criminy geez woohoo tada yeehaw olé aloha ciao psst ahem
"""
FIRST_NAMES = """
    ada bo cy dee eli fay gus hana ivo jo kai lena milo nia omar pia quinn rosa sami tess uma vik wren xia
    yara zed amir bea cleo dara emre finn gita hugo ines jun kofi lior mei noor otis priya ravi suki theo
    ulla vera wes ximena yuki zara arlo bruno carys dev esme farid greta hiro idris juno kira leon maya
"""
SURNAMES = "moss reed vale frost lark stone birch cole hart lane marsh pike rowe shaw thorn west"
SYLLABLES = "ba ke lo mi nu ra so ti vel dor fen gal har lin mor pel quo ren sul tav wick yor zan bri"

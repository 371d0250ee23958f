"""Small jobs for `classify`, written and labelled by a language model. Its settings were chosen on other ones."""

from typing import NamedTuple


class Job(NamedTuple):
    system: str | None
    texts: dict[str, str]
    """For each label, its texts with "|" between them."""
    descriptions: dict[str, str] | None = None

    @property
    def options(self) -> dict[str, str | None]:
        return {label: (self.descriptions or {}).get(label) for label in self.texts}

    @property
    def rows(self) -> list[tuple[str, str]]:
        return [(text, label) for label, texts in self.texts.items() for text in texts.split("|")]


JOBS = {
    "shop aisles": Job(
        "Which aisle is the product in?",
        {
            "bakery": "Sourdough loaf, sliced|Six butter croissants",
            "dairy": "Greek yoghurt 500 g|Mature cheddar",
            "drinks": "Sparkling lemonade, 2 litres|Cold brew coffee can",
            "cleaning": "Thick bleach|Washing-up liquid, lemon",
            "pet supplies": "Clumping litter|Chew bones for puppies",
            "stationery": "A4 ruled notebook|Ten black ballpoints",
            "fruit and vegetables": "Loose carrots|Ripe avocados, pack of two",
        },
    ),
    "repairs": Job(
        None,
        {
            "R1": "The kitchen tap drips all night.|Our toilet will not flush.|The shower drain is blocked",
            "R2": "The sockets in the bedroom are dead.|A fuse blows when I use the kettle.|The hall bulb flickers",
            "R3": "The radiators stay cold.|The flat is freezing and the thermostat is blank.|Boiler shows F22",
            "R4": "There are mice behind the fridge.|Wasps are nesting by the window.|We found cockroaches",
            "R5": "My key snapped in the front door.|I am shut out of the flat.|The back door will not latch",
        },
        {
            "R1": "plumbing, leaks and pipes",
            "R2": "electricity, wiring and lights",
            "R3": "heating and hot water",
            "R4": "pests such as insects and rats",
            "R5": "locks and doors",
        },
    ),
    "office requests": Job(
        "What does the employee want?",
        {
            "request_leave": "I'd like the first week of June off.|Can I take Friday as holiday?",
            "report_sick": "I have a fever and won't be in.|Off today with a migraine",
            "claim_expenses": "Here is the receipt for my train ticket.|How do I get the hotel bill paid back?",
            "book_room": "We need a space for eight people at two.|Is the boardroom free tomorrow?",
            "payslip_question": "Why was more tax taken this month?|My salary looks too low",
            "new_equipment": "Could I get a second monitor?|My chair is broken, please replace it",
            "resign": "Please accept my four weeks' notice.|I have taken a job elsewhere",
            "training": "Is there a course on spreadsheets?|I want to get a first-aid certificate",
        },
    ),
    "book reviews": Job(
        "Did the reader like the book?",
        {
            "liked": "I could not put it down.|Funny, wise and over too soon.|I have bought copies for all my friends."
            "|Not my usual thing, but it won me over.|A masterpiece",
            "disliked": "I gave up after fifty pages.|Flat characters and a silly ending.|What a waste of a weekend."
            "|It is not as good as people say.|Dull, dull, dull",
        },
    ),
    "yes or no": Job(
        "Does the message mention an animal?",
        {
            "yes": "The dog ate my sandwich.|We saw a deer on the road.|Her parrot talks.|Horses scare me."
            "|Feed the goldfish",
            "no": "The bus was late.|I painted the fence.|Dinner is at eight.|Prices rose again.|Call me tomorrow",
        },
    ),
    "described yes or no": Job(
        None,
        {
            "yes": "Please close my account.|I will not renew next month.|Stop my membership today"
            "|How do I end my contract?|I am leaving for another provider",
            "no": "Can I add a second user?|I love the new app.|Please send me last month's invoice"
            "|What does the family plan cost?|I have moved house",
        },
        {"yes": "the customer wants to cancel", "no": "any other request"},
    ),
}

UNRELATED = [
    "The moon was full last night.",
    "Who won the match?",
    "Seventeen is a prime number.",
    "I dreamt that I could fly.",
    "Good morning!",
    "The river floods every spring.",
]

# The right answer is the first.
QUESTIONS = [
    line.split("|")
    for line in """\
The letter goes to Spain. Which country code?|ES|IT|PT
The order ships to Tokyo. Which country code?|JP|CN|KR|US
It costs 12 pounds sterling. Which currency code?|GBP|EUR|USD
Is snow black?|no|yes
Is the ocean salty?|yes|no
Can a stone talk?|No|Yes
Do birds lay eggs?|Yes|No
True or false: a triangle has four sides.|false|true
True or false: milk comes from cows.|true|false
What is the capital of Canada?|Ottawa|Toronto|Vancouver
Which continent is Kenya in?|Africa|Asia|Europe|South America
What is 9 times 3?|27|21|12|93
What is 10 minus 4?|6|4|14|10
How many legs does a dog have?|4|2|6|8
Which is faster, a snail or a cheetah?|cheetah|snail
Which of these is a metal?|copper|wood|glass|wool
Which of these is a musical instrument?|violin|ladder|kettle
What colour is grass?|green|brown|purple|white
What is the opposite of early?|late|early|soon
Who developed the theory of relativity?|Albert Einstein|Newton|Darwin
Which organ pumps blood?|heart|liver|lungs|brain
Which month follows March?|April|March|February|May
Lena lent Omar a book. Who borrowed it?|Omar|Lena
The red box weighs 2 kg and the blue box 9 kg. Which is heavier?|the blue box|the red box
Why do people wear coats in winter?|to keep warm|to run faster|to see in the dark
Which is a vegetable? A) leek B) trout C) pear|A|B|C
The building is on fire. How serious is this?|critical|minor|cosmetic
Which HTTP method reads a resource?|GET|POST|DELETE|PUT
Which language is spoken in Brazil?|Portuguese|Spanish|French
Quelle est la couleur du ciel ?|bleu|vert|rouge""".splitlines()
]

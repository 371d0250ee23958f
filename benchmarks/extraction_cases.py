"""Invented texts in eleven languages, model-labelled. Each case is a schema in one line, a text and the right answer.

`FIELDS` has single fields, about half of them absent, named in English or in the text's language. `ITEMS` has lists.
`READING` has what only an understanding of the text gets right: corrections, denials, and dates that are not deadlines.
`JUDGED` has booleans and enums on which the text is often silent.

python benchmarks/extraction_cases.py [--model NAME]
"""
# ruff: noqa: E501

import argparse
from typing import Any, NamedTuple

import localgen
from localgen.evaluation.marking import Marker
from localgen.evaluation.uncertainty import f1


class Case(NamedTuple):
    schema: str
    text: str
    value: dict[str, Any]
    """A field that is left out is absent."""


def cases(schema: str, *pairs: tuple[str, dict[str, Any]]) -> list[Case]:
    return [Case(schema, text, value) for text, value in pairs]


def items(key: str, names: str, *rows: tuple[Any, ...]) -> dict[str, Any]:
    return {key: [dict(zip(names.split(), row, strict=True)) for row in rows]}


FIELDS = [
    *cases(
        "sender?, company?, product?, order_number?, phone?",
        ("Hi, Dana Whitfield here. The kettle from order K-2291 leaks.",
         {"sender": "Dana Whitfield", "product": "kettle", "order_number": "K-2291"}),
        ("Bonjour, je suis Luc Perrin de chez Valmont. Rappelez-moi au 06 44 18 20 73.",
         {"sender": "Luc Perrin", "company": "Valmont", "phone": "06 44 18 20 73"}),
        ("Здравствуйте, мой пылесос не включается. Ольга Синицына",
         {"sender": "Ольга Синицына", "product": "пылесос"}),
        ("注文番号A778の炊飯器がまだ届きません。", {"product": "炊飯器", "order_number": "A778"}),
        ("Muchas gracias por todo, ya está resuelto.", {}),
        ("안녕하세요, 한빛전자의 김민수입니다.", {"sender": "김민수", "company": "한빛전자"}),
    ),
    *cases(
        "origin?, destination?, day?, airline?",
        ("Vorrei un volo da Torino a Lisbona per venerdì.",
         {"origin": "Torino", "destination": "Lisbona", "day": "venerdì"}),
        ("मुझे सोमवार को दिल्ली जाना है", {"destination": "दिल्ली", "day": "सोमवार"}),
        ("أريد السفر من عمان إلى تونس", {"origin": "عمان", "destination": "تونس"}),
        ("帮我订一张去成都的南方航空机票", {"destination": "成都", "airline": "南方航空"}),
        ("Can I take my cat on board with Finnair?", {"airline": "Finnair"}),
    ),
    *cases(
        "Mieter?, Vermieter?, Stadt?, Kaltmiete float?, Kaution float?",
        ("Jana Roth mietet von Uwe Brandt eine Wohnung in Kassel. Die Kaltmiete beträgt 640 Euro.",
         {"Mieter": "Jana Roth", "Vermieter": "Uwe Brandt", "Stadt": "Kassel", "Kaltmiete": 640}),
        ("Bitte überweisen Sie die Kaution von 1.500 Euro bis Freitag.", {"Kaution": 1500}),
        ("Our tenant, Paul Okafor, has moved to Leeds.", {"Mieter": "Paul Okafor", "Stadt": "Leeds"}),
    ),
    *cases(
        "姓名?, 公司?, 职位?, 城市?",
        ("王丽是远帆科技的产品经理。", {"姓名": "王丽", "公司": "远帆科技", "职位": "产品经理"}),
        ("陈刚上个月搬到了杭州。", {"姓名": "陈刚", "城市": "杭州"}),
        ("会议改到下午三点。", {}),
    ),
    *cases(
        "paciente?, medicamento?, dosis?, alergia?",
        ("Marta Ruiz toma 50 mg de losartán cada mañana.",
         {"paciente": "Marta Ruiz", "medicamento": "losartán", "dosis": "50 mg"}),
        ("Iván Soto es alérgico al polen.", {"paciente": "Iván Soto", "alergia": "polen"}),
    ),
    *cases(
        "shop?, date date?, total float?, tip float?",
        ("Corner Deli\n2025-03-14\nSoup 6.50\nBread 2.00\nTotal 8.50\nCash 10.00",
         {"shop": "Corner Deli", "date": "2025-03-14", "total": 8.5}),
        ("Café Lindner\nKaffee 3,20\nKuchen 4,10\nTrinkgeld 0,70\nSumme 8,00",
         {"shop": "Café Lindner", "total": 8, "tip": 0.7}),
    ),
    *cases(
        "name?, age int?, city?, email?",
        ("Bo Li, 52, lives in Oslo.", {"name": "Bo Li", "age": 52, "city": "Oslo"}),
        ("Write to ines@example.org about room 12.", {"email": "ines@example.org"}),
        ("Tomas moved to Brno in 2019.", {"name": "Tomas", "city": "Brno"}),
    ),
]  # fmt: skip

CV = """Mira Voss
mira.voss@example.com

Experience
Senior Data Analyst, Northwind Freight, March 2021 - present
Built delivery forecasts.
Data Analyst, Bluefin Insurance, June 2018 - February 2021
Automated claims reports.
Intern, Oakfield Council, 2017 - 2018

Education
BSc Statistics, University of Eastmoor, 2017

Skills
SQL, Python, Tableau, Excel"""
CV_ZH = """姓名:林小舟
工作经历
2021年3月至今 北风物流有限公司 高级数据分析师
2018年6月至2021年2月 蓝鳍保险公司 数据分析师
技能:SQL、Python、数据可视化"""
MEETING = """Besprechung vom 3. März 2025. Anwesend: Petra, Tom, Lena, Oskar.
Petra schickt das Budget bis zum 7. März 2025.
Tom bucht den Raum bis zum 14. März 2025.
Lena ruft die Druckerei an; noch keine Frist."""

ITEMS = [
    *cases(
        "jobs [{employer, title, start date?, end date?}]",
        (CV, items("jobs", "employer title", ("Northwind Freight", "Senior Data Analyst"),
                   ("Bluefin Insurance", "Data Analyst"), ("Oakfield Council", "Intern"))),
        (CV_ZH, items("jobs", "employer title", ("北风物流有限公司", "高级数据分析师"), ("蓝鳍保险公司", "数据分析师"))),
    ),
    Case("name, email?", CV, {"name": "Mira Voss", "email": "mira.voss@example.com"}),
    Case("teams [{name, members [str]}]", "Team Red: Mira, Emil. Team Blue: Tova, Emil, Jon.",
         items("teams", "name members", ("Team Red", ["Mira", "Emil"]), ("Team Blue", ["Tova", "Emil", "Jon"]))),
    Case("raised_now float, raised_last_year float", "The firm raised USD12.4 million, after $1.2M last year.",
         {"raised_now": 12_400_000, "raised_last_year": 1_200_000}),
    *cases(
        "orders [{product, quantity int, colour?}]",
        ("Please send 4 chairs in green, 2 desks, and 4 lamps in white.",
         items("orders", "product quantity colour", ("chairs", 4, "green"), ("desks", 2, None), ("lamps", 4, "white"))),
        ("Necesitamos 12 vasos, 3 manteles azules y 6 platos.",
         items("orders", "product quantity colour", ("vasos", 12, None), ("manteles", 3, "azules"), ("platos", 6, None))),
        ("ノートを5冊と、ボールペンを10本お願いします。",
         items("orders", "product quantity", ("ノート", 5), ("ボールペン", 10))),
        ("Thanks, that is all for this month.", {}),
    ),
    *cases(
        "talks [{speaker, topic, room?}]",
        ("In Hall B, Ana Reis speaks on tides and Tom Uhl on glaciers.",
         items("talks", "speaker topic room", ("Ana Reis", "tides", "Hall B"), ("Tom Uhl", "glaciers", "Hall B"))),
        ("Иван Белов расскажет про вулканы, а Нина Гусева про пустыни.",
         items("talks", "speaker topic", ("Иван Белов", "вулканы"), ("Нина Гусева", "пустыни"))),
    ),
    *cases(
        "people [str], companies [str], cities [str]",
        ("Am Montag traf Karin Vogt den Chef von Siemens, Udo Falk, in Bremen.",
         {"people": ["Karin Vogt", "Udo Falk"], "companies": ["Siemens"], "cities": ["Bremen"]}),
        ("李娜和张伟昨天从南京去了苏州。", {"people": ["李娜", "张伟"], "cities": ["南京", "苏州"]}),
        ("زار خالد منصور مقر أرامكو في الظهران.",
         {"people": ["خالد منصور"], "companies": ["أرامكو"], "cities": ["الظهران"]}),
        ("Prices at Lidl and Aldi rose again last week.", {"companies": ["Lidl", "Aldi"]}),
    ),
    Case("人物 [str], 城市 [str]", "李娜和张伟昨天从南京去了苏州。", {"人物": ["李娜", "张伟"], "城市": ["南京", "苏州"]}),
    Case("Personen [str], Firmen [str]", "Karin Vogt wechselt von Bosch zu Siemens.",
         {"Personen": ["Karin Vogt"], "Firmen": ["Bosch", "Siemens"]}),
]  # fmt: skip

READING = [
    Case("action_items [{who, due date?}]", MEETING,
         items("action_items", "who due", ("Petra", "2025-03-07"), ("Tom", "2025-03-14"), ("Lena", None))),
    Case("product, quantity int",
         "Lundi : Bonjour, merci de nous livrer 40 chaises le 20 mars 2025.\n"
         "Mardi : Correction, il nous faut 25 chaises et non 40. La date ne change pas.",
         {"product": "chaises", "quantity": 25}),
    *cases(
        "symptoms [str], medications [str]",
        ("The patient reports a cough and a headache. No fever. Denies chest pain. "
         "Not taking aspirin; takes ibuprofen daily.", {"symptoms": ["cough", "headache"], "medications": ["ibuprofen"]}),
        ("患者咳嗽三天,伴头痛。无发热,否认胸痛。", {"symptoms": ["咳嗽", "头痛"]}),
    ),
]  # fmt: skip

JUDGED = [
    *cases(
        "paid bool?, gift_wrap bool?, shipping standard|express?",
        ("I paid by card yesterday. Please send it overnight.", {"paid": True, "shipping": "express"}),
        ("One blue kettle, please.", {}),
        ("Bitte als Geschenk verpacken. Das Geld überweise ich erst morgen.", {"paid": False, "gift_wrap": True}),
        ("请给我寄两本书。", {}),
    ),
    *cases(
        "fumeur bool?, enceinte bool?",
        ("La patiente ne fume pas.", {"fumeur": False}),
        ("Le patient a mal au genou depuis lundi.", {}),
    ),
]


def present(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: present(each) for key, each in value.items() if each is not None and each != []}
    return [present(each) for each in value] if isinstance(value, list) else value


def score(model: localgen.Model, cases: list[Case], *, shows_misses: bool = False) -> float:
    counts = []
    for schema, text, value in cases:
        try:
            given = model.extract(text, schema).value
        except localgen.MissingFieldsError as error:
            given = error.result.value
        marks = Marker(None).marks(present(value), present(given))
        counts.append((len(marks.right), marks.errors))
        if shows_misses and marks.errors:
            print(f"  {text!r:.60}: {present(given)}")
    return f1(counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    with localgen.load(arguments.model, threads=arguments.threads) as model:
        for name, group in {"fields": FIELDS, "items": ITEMS, "reading": READING, "judged": JUDGED}.items():
            print(f"{name}: F1 {score(model, group, shows_misses=True):.2f} on {len(group)} texts")


if __name__ == "__main__":
    main()

# ruff: noqa: E501
"""What the generated tables are about. The model wrote these words, and their translations.

`DEVELOPMENT` and `CONFUSABLE`, whose columns are much alike, may be looked at while the method changes. `FINAL` shares no
topic with them, and no language but English.
A column is `key kind: headings`, with a group of headings for each language of its set, in order.
"""

from typing import NamedTuple


class Topic(NamedTuple):
    name: str
    columns: str
    things: str
    """The names of rows, with a group for each language."""


class Vocabulary(NamedTuple):
    locales: tuple[str, ...]
    topics: tuple[Topic, ...]
    totals: str
    """For each language: the words for a subtotal, a tax, a total and a sum that is carried forward."""
    people: str
    places: str
    prose: str


DEVELOPMENT = Vocabulary(
    ("en_US", "de", "es", "ja"),
    (
        Topic(
            "items",
            """position serial: Pos., #, No. / Pos., Nr. / N.º / 番号
            sku,article_number code: SKU, Code, Part no. / Art.-Nr. / Código, Ref. / 品番
            description,name,product thing: Description, Item, Product / Bezeichnung, Artikel / Concepto / 品名
            quantity,qty count: Qty, Quantity, Units / Menge, Anzahl / Cantidad, Uds. / 数量
            unit_price,price money: Unit price, Price, Each / Einzelpreis, Preis / Precio / 単価
            vat_rate,tax_percent percent: VAT, Tax % / MwSt. / IVA / 税率
            amount,line_total product: Amount, Total, Net / Betrag, Gesamt / Importe / 金額""",
            """Copy paper A4, Stapler, Toner cartridge, Desk lamp, USB-C cable 2 m, Whiteboard, Delivery, Total Care kit
            / Kopierpapier, Bürostuhl, Locher, Ordner breit, Kabel 3 m, Montage, Tischleuchte
            / Papel de copia, Grapadora, Silla de oficina, Cable 2 m, Pizarra blanca, Lámpara
            / コピー用紙, 事務椅子, ホチキス, 電気スタンド, ボールペン 黒, 封筒""",
        ),
        Topic(
            "stock",
            """item,part thing: Item, Part, Article / Artikel, Teil / Artículo / 品目
            aisle count: Aisle / Gang / Pasillo / 通路
            reorder_level,minimum count: Reorder level, Min. / Mindestbestand / Stock mínimo / 発注点
            reserved count: Reserved, Allocated / Reserviert / Reservado / 引当数
            in_stock,quantity sum: In stock, On hand, Quantity / Bestand / Existencias / 在庫数
            supplier person: Supplier, Vendor / Lieferant / Proveedor / 仕入先
            last_counted date: Counted on, Last count / Gezählt am / Último recuento / 棚卸日""",
            """oak shelf, pine hook, brass hinge, steel bracket, wood screw 4x40, door knob, drawer rail
            / Eichenregal, Haken, Scharnier, Winkel, Holzschraube, Türgriff
            / estante de roble, gancho, bisagra, escuadra, tornillo, pomo / 棚板, フック, 蝶番, 金具, 木ねじ, 取っ手""",
        ),
        Topic(
            "transactions",
            """date,booked_on date: Date, Posted / Datum, Buchungstag / Fecha / 日付
            description,payee thing: Description, Details, Particulars / Verwendungszweck / Concepto / 摘要
            reference code: Ref, Reference / Referenz / Referencia / 取引番号
            amount money: Amount, Paid out / Betrag, Umsatz / Importe / 金額
            balance balance: Balance / Saldo, Kontostand / Saldo / 残高""",
            """Metro ticket, Corner bakery, Rent March, Phone bill, Cash withdrawal, Book shop, Gym fee
            / Fahrkarte, Bäckerei, Miete, Telefonrechnung, Bargeld, Buchladen
            / Billete de metro, Panadería, Alquiler, Teléfono, Librería / 電車代, パン屋, 家賃, 電話料金, 書店""",
        ),
        Topic(
            "employees",
            """id,staff_number code: ID, Staff no. / Personalnr. / N.º empleado / 社員番号
            name,employee person: Name, Employee / Name, Mitarbeiter / Nombre / 氏名
            role,job_title thing: Role, Position, Title / Funktion / Puesto / 役職
            office,city place: Office, Location / Standort / Oficina / 勤務地
            born,date_of_birth past: Born, DOB / Geburtsdatum / Nacimiento / 生年月日
            hired,start_date date: Hired, Joined / Eintritt / Fecha de alta / 入社日
            salary,pay large: Salary, Annual pay / Gehalt / Salario / 給与
            manager person: Manager, Reports to / Vorgesetzter / Jefe / 上司""",
            """Engineer, Sales lead, Accountant, Designer, Driver, Office clerk
            / Ingenieurin, Vertrieb, Buchhalter, Fahrer, Sachbearbeiter
            / Ingeniera, Comercial, Contable, Conductor / 技師, 営業, 経理, 運転手, 事務""",
        ),
        Topic(
            "entries",
            """day,date date: Date, Day / Tag, Datum / Día / 作業日
            worker,person person: Who, Consultant / Bearbeiter / Técnico / 担当者
            task,activity thing: Task, Work done / Tätigkeit, Leistung / Tarea / 作業内容
            hours count: Hours, Hrs, Time / Stunden, Std. / Horas / 時間
            rate,hourly_rate money: Rate, Per hour / Stundensatz / Tarifa / 時給
            fee,cost product: Fee, Charge, Cost / Honorar, Summe / Coste / 料金""",
            """Site visit, Drafting, Code review, Client call, Testing, Travel
            / Ortstermin, Entwurf, Prüfung, Telefonat, Anfahrt / Visita, Borrador, Revisión, Llamada, Viaje
            / 現地調査, 設計, 確認, 打ち合わせ, 移動""",
        ),
        Topic(
            "books",
            """title thing: Title, Book / Titel / Título / 書名
            author,writer person: Author, By / Autor, Verfasser / Autor / 著者
            year,published year: Year, Published / Jahr, Erschienen / Año / 出版年
            pages count: Pages, pp. / Seiten / Páginas / ページ数
            copies count: Copies / Exemplare / Ejemplares / 冊数
            shelf_mark,call_number code: Shelf mark, Call no. / Signatur / Signatura / 請求記号
            price,cost money: Price / Preis / Precio / 価格""",
            """The Salt Road, Winter Orchard, A Map of Rain, Small Hours, The Last Ferry, Notes on Clay
            / Die Salzstraße, Wintergarten, Die letzte Fähre, Kleine Stunden
            / El camino de sal, Huerto de invierno, El último barco, Horas breves / 塩の道, 冬の果樹園, 雨の地図, 最後の船""",
        ),
    ),
    """Subtotal, VAT, Total, Carried forward / Zwischensumme, MwSt., Gesamtbetrag, Übertrag
    / Base imponible, IVA, Total, Suma y sigue / 小計, 消費税, 合計, 繰越""",
    """Mira Holt, Emil Stone, Tova Reed, Jon Price, Ada Frost, Omar Wells / Anna Vogel, Jan Krüger, Lea Braun, Uwe Lang
    / Ana Ruiz, Luis Gil, Eva Mora, Pablo Sanz / 佐藤 花, 鈴木 健, 高橋 誠, 田中 愛""",
    "Leeds, Austin, Cork, Perth / Bonn, Graz, Kiel, Ulm / Vigo, Lima, León, Quito / 東京, 大阪, 札幌, 福岡",
    """Please find the details below. / Anbei erhalten Sie die Aufstellung. / A continuación figura el detalle.
    / 下記の通りご報告いたします。""",
)

CONFUSABLE = Vocabulary(
    ("en_US", "nl", "pl", "pt", "ko"),
    (
        Topic(
            "payslips",
            """employee,worker person: Staff member, Name / Medewerker / Pracownik / Funcionário / 성명
            department,team thing: Dept, Division / Afdeling / Dział / Setor / 부서
            days_worked,days count: Days in, Attendance / Gewerkte dagen / Dni pracy / Dias trabalhados / 근무일수
            sick_days,days_ill count: Off sick, Absence / Ziektedagen / Chorobowe / Faltas por doença / 병가
            gross_pay,gross large: Earnings, Before tax / Bruto / Brutto / Salário bruto / 지급총액
            tax,withheld money: PAYE, Deductions / Loonheffing / Podatek / Imposto / 소득세
            bonus,extra_pay money: Incentive, Bonus / Toeslag / Premia / Gratificação / 상여금""",
            """Finance, Warehouse, Legal, Support / Inkoop, Magazijn, Verkoop / Kadry, Magazyn, Sprzedaż
            / Compras, Armazém, Vendas / 총무부, 영업부, 생산부""",
        ),
        Topic(
            "bookings",
            """confirmation,booking_id code: Conf. #, Res. no. / Boekingsnr. / Nr rezerwacji / Reserva / 예약번호
            guest,customer person: Guest, Booked for / Gast / Gość / Hóspede / 투숙객
            agent,clerk person: Taken by, Desk / Medewerker / Recepcjonista / Atendente / 담당자
            room_type,category thing: Room, Accommodation / Kamertype / Rodzaj pokoju / Quarto / 객실
            check_in,arrival date: In, Arrives / Aankomst / Przyjazd / Entrada / 입실일
            check_out,departure date: Out, Leaves / Vertrek / Wyjazd / Saída / 퇴실일
            adults,persons count: Pax, Adults / Volwassenen / Dorośli / Adultos / 성인
            nights,length_of_stay count: Nts, Nights / Nachten / Noclegi / Diárias / 숙박일수""",
            """Twin, King suite, Single, Dormitory / Eenpersoons, Suite, Slaapzaal / Apartament, Jedynka, Dwójka
            / Suíte, Individual, Duplo / 온돌방, 특실, 일반실""",
        ),
        Topic(
            "vehicles",
            """plate,registration code: Reg, Tag / Kenteken / Nr rej. / Placa / 차량번호
            vin,chassis_number code: Chassis, VIN / Chassisnr. / Nr nadwozia / Chassi / 차대번호
            model,make thing: Vehicle, Make/model / Merk / Marka / Modelo / 차종
            driver,assigned_to person: Driver, Used by / Bestuurder / Kierowca / Motorista / 운전자
            depot,base place: Garage, Depot / Standplaats / Baza / Garagem / 차고지
            built,model_year year: Yr, Year / Bouwjaar / Rocznik / Ano / 연식
            seats,capacity count: Seating, Seats / Zitplaatsen / Miejsca / Lugares / 좌석수
            horsepower,power sum: HP, Output / Vermogen / Moc / Potência / 마력""",
            """Ford Transit, Kia Ceed, Volvo FH / Opel Vivaro, DAF XF, Fiat Panda / Skoda Fabia, Fiat Ducato, MAN TGE
            / Fiat Strada, VW Gol, Scania R / 현대 포터, 기아 봉고, 쏘나타""",
        ),
        Topic(
            "holdings",
            """security,name thing: Holding, Instrument / Fonds / Papier / Ativo / 종목명
            ticker,symbol code: Sym., Code / Symbool / Symbol / Código / 종목코드
            shares,units count: Held, Position / Aantal / Liczba / Qtde. / 보유수량
            last_price,quote money: Close, Last / Koers / Kurs / Cotação / 현재가
            market_value,worth product: Mkt val., Valuation / Waarde / Wartość / Valor atual / 평가금액
            dividend,income money: Div., Payout / Dividend / Dywidenda / Proventos / 배당금
            fee,commission money: Charges, Brokerage / Kosten / Prowizja / Corretagem / 수수료
            bought_on,purchased past: Acquired, Trade date / Gekocht op / Data zakupu / Compra / 매수일""",
            """Alder Mining, Birch Rail, Cedar Bank / Noord Staal, Delta Zuivel, Haven NV / Polstal, Agrowit, Bank Wisła
            / Minas Sul, Banco Rio, Café Norte / 한빛전자, 동해철강, 새별은행""",
        ),
        Topic(
            "results",
            """student,pupil person: Candidate, Learner / Leerling / Uczeń / Aluno / 학생
            teacher,examiner person: Marked by, Tutor / Docent / Nauczyciel / Professor / 교사
            subject,course thing: Paper, Module / Vak / Przedmiot / Disciplina / 과목
            score,mark count: Result, Marks / Punten / Wynik / Nota / 점수
            absences,missed count: Absent, Missed / Verzuim / Nieobecności / Faltas / 결석
            age count: Age, Yrs / Leeftijd / Wiek / Idade / 나이
            exam_date,taken_on date: Sat on, Exam / Toetsdatum / Data egzaminu / Data da prova / 시험일
            birthday,born past: D.O.B., Birth date / Geboren / Data urodzenia / Nascimento / 생년월일""",
            """Algebra, Biology, Latin, Music / Wiskunde, Biologie, Frans / Fizyka, Chemia, Historia
            / Física, Química, História / 수학, 과학, 국어""",
        ),
        Topic(
            "parts",
            """part,component thing: Piece, Component / Onderdeel / Element / Peça / 부품명
            maker,manufacturer person: Made by, Mfr / Fabrikant / Producent / Fabricante / 제조사
            length,length_mm sum: L, Long / Lengte / Długość / Comprimento / 길이
            width,width_mm sum: W, Wide / Breedte / Szerokość / Largura / 너비
            height,height_mm sum: H, High / Hoogte / Wysokość / Altura / 높이
            list_price,retail money: MSRP, List / Adviesprijs / Cena detaliczna / Preço de venda / 판매가
            purchase_price,buy_price money: Our cost, Wholesale / Inkoopprijs / Cena zakupu / Custo / 매입가
            discount,rebate percent: Off, Disc. / Korting / Rabat / Desconto / 할인율""",
            """Side panel, Back wall, Plinth / Zijpaneel, Achterwand, Plint / Bok, Plecy, Cokół
            / Lateral, Fundo, Rodapé / 측판, 뒤판, 선반""",
        ),
    ),
    """Subtotal, Tax, Total, Carried over / Subtotaal, Btw, Totaal, Transport / Netto, VAT, Razem, Z przeniesienia
    / Subtotal, Imposto, Total, A transportar / 소계, 부가세, 합계, 이월""",
    """Ann Pike, Joe Lund, Sam Orr, Kay Dunn / Els Bakker, Wim Smit, Roos Dekker / Ewa Lis, Jan Sowa, Piotr Mazur
    / Rui Dias, Inês Melo, Ana Luz / 김민수, 이서연, 박지훈""",
    "Reno, Tulsa, Boise / Breda, Delft, Gouda / Opole, Radom, Toruń / Braga, Natal, Recife / 부산, 대구, 광주",
    """The figures follow. / Hierbij het overzicht. / Przesyłam zestawienie. / Segue a relação. / 내역을 보내 드립니다.""",
)

FINAL = Vocabulary(
    ("en_GB", "fr", "it", "ru", "zh", "ar"),
    (
        Topic(
            "lines",
            """line serial: Line, Ln / N° / N. / № / 序号 / م
            catalogue_number,code code: Cat. no., Stock code / Référence / Codice / Артикул / 编号 / الرمز
            material,goods thing: Material, Goods / Désignation / Descrizione / Наименование / 名称 / الصنف
            ordered,count count: Ordered, Pcs / Qté / Q.tà / Кол-во / 数量 / الكمية
            unit_cost,price_each money: Unit cost, Cost each / P.U. / Prezzo unit. / Цена / 单价 / سعر الوحدة
            extended_cost,sum product: Extension, Value / Montant / Importo / Сумма / 金额 / المبلغ
            delivery_date,due date: Delivery, Due / Livraison / Consegna / Срок поставки / 交货日期 / تاريخ التسليم""",
            """Cement 25 kg, Roof tile, Copper pipe, Gravel, Plasterboard, Sum Sealant, Timber batten
            / Ciment, Tuile, Tube cuivre, Gravier, Plaque de plâtre / Cemento, Tegola, Tubo di rame, Ghiaia
            / Цемент, Черепица, Труба медная, Гравий / 水泥, 瓦片, 铜管, 碎石, 石膏板 / أسمنت, قرميد, أنبوب نحاس, حصى""",
        ),
        Topic(
            "shipments",
            """tracking_number,waybill code: Tracking, Waybill / N° de suivi / Spedizione / Накладная / 运单号 / رقم الشحنة
            recipient,consignee person: Recipient, Consignee / Destinataire / Destinatario / Получатель / 收件人 / المستلم
            origin place: From, Origin / Départ / Partenza / Откуда / 始发地 / من
            destination place: To, Destination / Arrivée / Destinazione / Куда / 目的地 / إلى
            contents thing: Contents / Contenu / Contenuto / Груз / 货物 / المحتوى
            parcels,packages count: Parcels, Pkgs / Colis / Colli / Мест / 件数 / عدد الطرود
            weight,weight_kg sum: Weight, Kg / Poids / Peso / Вес / 重量 / الوزن
            shipped_on,sent date: Shipped, Dispatched / Expédié le / Spedito il / Отправлено / 发货日期 / تاريخ الشحن""",
            """Spare parts, Textiles, Glassware, Seeds, Printed matter / Pièces, Textiles, Verrerie, Semences
            / Ricambi, Tessuti, Vetri, Sementi / Запчасти, Ткани, Посуда, Семена / 配件, 纺织品, 玻璃器皿, 种子
            / قطع غيار, أقمشة, زجاج, بذور""",
        ),
        Topic(
            "expenses",
            """spent_on,date date: Date, When / Date / Data / Дата / 日期 / التاريخ
            claimant,employee person: Claimant, Paid by / Salarié / Dipendente / Сотрудник / 报销人 / الموظف
            purpose,what thing: Purpose, Expense / Objet / Causale / Назначение / 用途 / البيان
            receipt_number code: Receipt, Voucher / Justificatif / Ricevuta / Чек / 发票号 / رقم الإيصال
            cost,spent money: Cost, Spent / Dépense / Spesa / Расход / 支出 / التكلفة
            remaining,budget_left balance: Remaining, Left / Reste / Residuo / Остаток / 余额 / المتبقي""",
            """Taxi to airport, Hotel 2 nights, Team lunch, Parking, Visa fee / Taxi, Hôtel, Déjeuner, Péage
            / Taxi, Albergo, Pranzo, Pedaggio / Такси, Гостиница, Обед, Парковка / 出租车, 酒店, 午餐, 停车费
            / سيارة أجرة, فندق, غداء, موقف""",
        ),
        Topic(
            "standings",
            """rank,place serial: Rank, Pos / Rang / Pos. / Место / 排名 / المركز
            team,club thing: Team, Club / Équipe / Squadra / Команда / 球队 / الفريق
            coach,trainer person: Coach / Entraîneur / Allenatore / Тренер / 教练 / المدرب
            wins,won count: Won, Wins / Victoires / Vinte / Победы / 胜 / فوز
            losses,lost count: Lost, Defeats / Défaites / Perse / Поражения / 负 / خسارة
            points count: Points, Pts / Points / Punti / Очки / 积分 / النقاط
            founded year: Founded, Est. / Fondation / Fondazione / Основан / 成立年份 / سنة التأسيس""",
            """Harbour Rovers, North End, Red Kites, Mill Lane FC, Old Quarry / Les Aigles, AS Moulin, FC Port, Étoile
            / Aquile, AC Mulino, Porto Vecchio, Stella / Орлы, Маяк, Волна, Звезда / 雄鹰队, 海港队, 红星队, 北城队
            / النسور, الميناء, النجمة, الشمال""",
        ),
        Topic(
            "leases",
            """unit,flat code: Unit, Flat / Lot / Interno / Квартира / 房号 / رقم الوحدة
            tenant,renter person: Tenant, Occupant / Locataire / Inquilino / Арендатор / 租户 / المستأجر
            kind,type thing: Type, Use / Type / Tipologia / Тип / 类型 / النوع
            area,square_metres count: Area, Sq m / Surface / Superficie / Площадь / 面积 / المساحة
            start,moved_in past: Start, Since / Début / Inizio / Начало / 起租日 / تاريخ البدء
            end,expires date: End, Expiry / Fin / Scadenza / Окончание / 到期日 / تاريخ الانتهاء
            rent,monthly_rent large: Rent, Per month / Loyer / Canone / Аренда / 租金 / الإيجار
            deposit large: Deposit, Bond / Caution / Cauzione / Залог / 押金 / التأمين""",
            """Studio, Shop, Loft, Garage, Office suite / Studio, Boutique, Atelier, Garage
            / Monolocale, Negozio, Attico, Box / Студия, Магазин, Офис, Гараж / 单间, 商铺, 办公室, 车库
            / استوديو, متجر, مكتب, مرآب""",
        ),
        Topic(
            "harvests",
            """crop,produce thing: Crop, Produce / Culture / Coltura / Культура / 作物 / المحصول
            farmer,grower person: Grower, Farmer / Exploitant / Agricoltore / Фермер / 农户 / المزارع
            village,location place: Village, Site / Commune / Comune / Село / 村庄 / القرية
            tonnes,yield count: Tonnes, Yield / Tonnes / Tonnellate / Тонн / 吨数 / الأطنان
            moisture percent: Moisture / Humidité / Umidità / Влажность / 含水率 / الرطوبة
            price_per_tonne money: Price/t, Per tonne / Prix/t / Prezzo/t / Цена за т / 每吨价格 / سعر الطن
            revenue,proceeds product: Revenue, Proceeds / Recette / Ricavo / Выручка / 收入 / الإيراد""",
            """Winter wheat, Barley, Oats, Sugar beet, Rapeseed / Blé, Orge, Avoine, Colza / Grano, Orzo, Avena, Mais
            / Пшеница, Ячмень, Овёс, Рапс / 小麦, 大麦, 燕麦, 油菜 / قمح, شعير, شوفان, ذرة""",
        ),
    ),
    """Net sum, Sales tax, Grand total, Brought forward / Sous-total, TVA, Total TTC, Report
    / Imponibile, IVA, Totale, Riporto / Итого, НДС, Всего, Перенос / 小计, 税额, 总计, 承前页
    / المجموع الفرعي, الضريبة, الإجمالي, مرحل""",
    """Nia Clark, Tom Ashby, Ravi Shah, Zoe Marsh, Ian Cole / Léa Roux, Hugo Petit, Inès Morel, Paul Garnier
    / Sara Conti, Luca Ferri, Elisa Riva, Marco Sala / Анна Орлова, Иван Белов, Олег Зуев, Нина Котова
    / 王芳, 李伟, 张敏, 刘洋 / سارة علي, أحمد حسن, ليلى عمر, يوسف خالد""",
    """York, Bath, Derby, Hull / Lyon, Nantes, Dijon, Brest / Bari, Pisa, Como, Parma / Тула, Омск, Сочи, Тверь
    / 北京, 成都, 西安, 杭州 / عمان, جدة, دبي, تونس""",
    """Here is the list that you asked for. / Voici le relevé demandé. / Ecco il prospetto richiesto.
    / Направляем запрошенные сведения. / 现将有关情况列示如下。 / فيما يلي البيانات المطلوبة.""",
)

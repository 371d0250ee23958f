import base64
from email.message import EmailMessage

import pytest

from localgen import InputError
from tests.document_files import rows_of

BODY = "Grüße aus Köln: the total is 1.603,53 € and this line is long enough to be folded by quoted-printable."


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (f"<style>{'p{color:red}' * 9000}</style><script>x='<p>no'</script><!-- no --><p>Yes", "Yes"),
        (
            "<title>Bill</title><h1>A &amp; B</h1><p>in<b>voice</b>\n  no.&nbsp;7<br>due",
            "Bill\n\nA & B\n\ninvoice no. 7\ndue",
        ),
        ("<div>a</div><div><div>b</div></div>c", "a\nb\nc"),
        ("<ol start=4><li><p>a<ul><li>b</ul><li>c</ol>", "4. a\n  - b\n5. c"),
        (
            "x<table><tr><th>A<th>B<th>C<tr><td><p>1<td><td>3<tr><td colspan=2>Sum<td>4</table>",
            "x\n\nA | B | C\n1 |  | 3\nSum |  | 4",
        ),
        ("<table><tr><td>Menu<td><table><tr><td>a<td>b<tr><td>c<td>d</table></table>", "Menu\n\na | b\nc | d"),
        ("<pre>a  b\n  c</pre>", "a  b\n  c"),
        ('<p hidden>no<p style="color:red; DISPLAY: none">no<p>ye&shy;s<img src="https://a.invalid/x">', "yes"),
        ('Name <input value="Ada"><input type=hidden value=no><input type=checkbox checked>', "Name Ada ☒"),
        ("<font>" * 3000 + "deep", "deep"),
        ("$12<sup><b>99</b></sup> on the 3<sup>rd</sup>, <s>20</s>15 <s>un</s>paid", "$12⁹⁹ on the 3rd, 15 paid"),
    ],
    ids=range(11),
)
def test_html_is_what_a_browser_shows(read, markup, text):
    assert read("a.html", markup).text == text


@pytest.mark.parametrize(
    ("label", "actual", "text"),
    [
        ("koi8-r", "koi8-r", "Счёт"),
        ("iso-8859-1", "cp1252", "“5 €”"),
        ("windows-1252", "utf-8", "Köln"),
        ("utf-8", "utf-16", "Köln"),
        ("utf-16", "utf-8", "Köln"),
        ("utf-8", "cp1252", "Grüße aus Köln"),
        ("iso-2022-jp", "iso-2022-jp", "請求書"),
        ("nonsense", "utf-8", "Köln"),
    ],
)
def test_html_is_decoded_even_with_a_wrong_label(read, label, actual, text):
    assert read("a.htm", f'<meta charset="{label}"><p>{text}'.encode(actual)).text == text


@pytest.mark.parametrize(
    ("sheet", "text"),
    [
        ("/* } */ @import 'a'; b, p > .old { color: red; Text-Decoration: line-through !important }", "850"),
        (".now { vertical-align: super }", "900⁸⁵⁰"),
        ("span { display: block }", "900\n850"),
        ("p .now { text-decoration: none } span { text-decoration: line-through }", "850"),
        ("@media print { .old { display: block } } .old:hover, .1, > { display: block }", "900850"),
    ],
)
def test_a_style_sheet_keeps_figures_apart(read, sheet, text):
    assert read("a.html", f"<style>{sheet}</style><p><span class=old>900</span><span class=now>850</span>").text == text


def test_a_list_counts_in_its_own_letters(read):
    markup = "<ol type=I start=4><li>Fees<ol type=a><li>due<li>late</ol><li>Term</ol>"
    assert read("a.html", markup).text == "IV. Fees\n  a. due\n  b. late\nV. Term"


def mail(**headers):
    message = EmailMessage()
    for name, value in headers.items():
        message[name] = value
    return message


@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-15"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_mail_is_decoded(read, transfer, charset, line_end):
    message = mail(Subject="Rechnung für März", Received="by a server", From="Zoë <z@example.org>")
    message.set_content(BODY, cte=transfer, charset=charset)
    text = read("a.eml", bytes(message).replace(b"\n", line_end)).text
    assert text == f"From: Zoë <z@example.org>\nSubject: Rechnung für März\n\n{BODY}"


def test_one_alternative_is_read_with_forwarded_mail_and_attachments_are_named(read):
    message, inner = mail(Subject="Fwd"), mail(Subject="Order")
    inner.set_content("Two teas.")
    message.set_content("View this mail in a browser.")
    message.add_alternative("<style>p{}</style><p>See <b>below</b>.", subtype="html")
    message.add_attachment(inner)
    message.add_attachment(b"%PDF-", "application", "pdf", filename="Größe.pdf")
    document = read("a.eml", bytes(message))
    assert document.text == "Subject: Fwd\n\nSee below.\n\nSubject: Order\n\nTwo teas."
    assert document.warnings == ("the attachment 'Größe.pdf' was not read",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_mail_that_was_saved_from_an_editor(read, encoding):
    text = "From: Müller, Jörg <broken\nDate: gestern\n\nGrüße aus Köln"
    assert read("a.eml", text.encode(encoding)).text == text


def test_blanks_after_a_header_change_nothing(read):
    assert read("a.eml", "Content-Transfer-Encoding: Base64  \n\nSGVsbG8=  \n").text == "Hello"


def test_flowed_lines_are_joined(read):
    data = "Content-Type: text/plain; format=flowed\n\nOne long \nline.\n-- \nAda"
    assert read("a.eml", data).text == "One long line.\n--\nAda"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("Content-Type: application/pkcs7-mime\n\nMIAG", "encrypted"),
        ("Content-Type: multipart/mixed; boundary=b\n\nSGVsbG8=", "parts cannot be found"),
        ("Content-Transfer-Encoding: base64\n\nSGVsb", "not valid base64"),
        ("Content-Type: message/rfc822\n\n" * 2000, "nests too deeply"),
        ("", "has no text"),
    ],
    ids=range(5),
)
def test_mail_that_cannot_be_read(read, data, message):
    with pytest.raises(InputError, match=message):
        read("a.eml", data)


def test_a_mail_whose_lines_end_in_cr(read):
    mail = "Subject: Hi\nContent-Transfer-Encoding: quoted-printable\n\nthe d=\nifference\nBo\n"
    assert read("a.eml", mail.replace("\n", "\r")).text == read("b.eml", mail).text
    assert "the difference" in read("b.eml", mail).text


def test_merged_cells_stay_under_their_headings(read):
    markup = "<table><tr><th>Order<th>Item<th>Qty<tr><td rowspan=2>A1<td>Nut<td rowspan=2>7<tr><td>Bolt"
    document = read("a.html", markup + "<tr><td colspan=2>Sum<td>14</table>")
    assert rows_of(document, *document.tables)[1:] == [["A1", "Nut", "7"], ["A1", "Bolt", "7"], ["Sum", "", "14"]]


def test_what_a_page_shows_and_is_not_read_is_named(read):
    markup = (
        '<span style="text-decoration: line-through">900</span>850<img alt=Receipt width=600 height=900><img alt=Logo>'
    )
    document = read("a.html", markup)
    assert document.text == "850"
    assert [warning.rpartition(": ")[2] for warning in document.warnings] == ["'900'", "'Receipt'"]


@pytest.mark.parametrize(
    ("label", "data", "text"),
    [
        ("iso-2022-jp", b"\x1b$B@A5a=q-!\x1b(I1\x1b(B", "請求書①ｱ"),
        ("x-euc-jp", "請求".encode("euc-jp") + b"\xad\xa1", "請求①"),
        ("windows-874", "ยอด".encode("cp874"), "ยอด"),
        ("tis-620", "“ยอด”".encode("cp874"), "“ยอด”"),
        ("iso-8859-8-i", "סכום".encode("iso8859-8"), "סכום"),
        ("iso-8859-9", "“ş”".encode("cp1254"), "“ş”"),
        ("big5", "總計€".encode("cp950"), "總計€"),
        ("gb2312", "朱镕基".encode("gbk"), "朱镕基"),
    ],
)
def test_charsets_mean_what_they_mean_to_a_browser(read, label, data, text):
    headers = f"Subject: =?{label}?b?{base64.b64encode(data).decode()}?=\nContent-Type: text/plain; charset={label}\n\n"
    assert read("a.eml", headers.encode() + data).text == f"Subject: {text}\n\n{text}"


def test_a_bounce_and_a_message_that_is_forwarded_in_base64(read):
    inner = base64.encodebytes(b"Subject: Order\n\nTwo teas.").decode()
    status = "Reporting-MTA: dns; example.org\n\nFinal-Recipient: rfc822; ada@example.org\nStatus: 5.1.1\n"
    parts = [f"Content-Type: message/delivery-status\n\n{status}"]
    parts += [f"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n{inner}"]
    data = "Content-Type: multipart/report; boundary=b\n\n" + "".join(f"--b\n{part}\n" for part in parts) + "--b--"
    assert read("a.eml", data).text == f"{status}\nSubject: Order\n\nTwo teas."


def test_an_invitation_gives_its_own_time_and_not_its_time_zones(read):
    event = "BEGIN:VTIMEZONE\nDTSTART:16010101T030000\nEND:VTIMEZONE\nBEGIN:VEVENT\nSUMMARY:Tea\\, with\n  cake\n"
    event += "DTSTART;TZID=Europe/Berlin:20250304T100000\nEND:VEVENT"
    text = read("a.eml", f"Content-Type: text/calendar\n\n{event}").text
    assert text == "Event: Tea, with cake\nStart: 2025-03-04 10:00 Europe/Berlin"


def test_a_merged_cell_cannot_fill_the_memory(read):
    with pytest.raises(InputError, match="more text than the limit"):
        read("a.html", f"<table><tr><td rowspan=0>{'x' * 100_000}<td>a" + "<tr><td>b" * 400)

from email.message import EmailMessage

import pytest

from localgen import InputError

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

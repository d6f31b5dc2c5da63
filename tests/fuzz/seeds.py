"""Small valid inputs for each target, which together use every keyword of its parser."""

import gzip
import io
import lzma
import tarfile
import zipfile
import zlib

import msgforge
from sources.pst_writer import PstWriter

_PAGE = (
    b"<style>.a,p#b{display:none}body{background:#fff}@media{}</style><table bgcolor=white><tr>"
    b'<td style="font-size:0;color:rgb(255,255,255);height:0;overflow:hidden;left:-999px">v1agra'
    b"<table><td><font color=#ffffff size=0>s p a c e d</font></table></table><p class=a hidden>"
    b"<style>@media(min-width:1px){a>b{font:1em/2 a!important;--a:hsl(0 0% 9%/.5)}}</style>"
    b'<div style="color:var(--a,lab(9 0 0));height:calc(1px*2 - min(1em,2%));overflow:hidden;'
    b"transform:scale(1)matrix(1,0,0,1,0,0)rotateX(1deg)translate(1px);clip-path:inset(1% 2px);"
    b'background:linear-gradient(red,#f008);filter:blur(1px);margin:0 -1px;position:fixed">a</div>'
    b'<a href="http://example.org/">&#x430;pple \xe4\xb8\xad\xe6\x96\x87</a><svg><template>'
)
_MESSAGE = (
    b"From: (a) =?utf-8?q?Z=C3=A9?= <a@example.org>\nSubject: [SPAM] =?gbk?b?1tDOxA==?=\n"
    b"Message-ID: <1@example.org>\nAuthentication-Results: a; spf=pass\n"
    b'Content-Type: multipart/mixed; boundary="b"\n\n'
    b"--b\nContent-Type: text/html; charset=utf-7\nContent-Transfer-Encoding: quoted-printable\n\n"
    b"<p>a=20b\n--b\nContent-Type: message/rfc822\n\nSubject: a\n\ntext\n"
    b"--b\nContent-Type: a/b\nContent-Disposition: attachment; filename*0*=utf-8''a%41\n"
    b"Content-Transfer-Encoding: base64\n\nYWJj\n--b--\n"
)
_BROKEN = (
    b"Content-Type: multipart/mixed; boundary*0*=utf-8''b; boundary*1=c\n\n"
    b"--bc\nContent-Type: text/plain; charset=a\nContent-Transfer-Encoding: base64\n\n!YWJ\n"
    b"--bc\nContent-Transfer-Encoding: x-uuencode\n\nbegin 644 a\n#86)C\nend\n"
    b"--bc\nContent-Type: message/delivery-status\n\na: b\n\n--bc--\n"
)
_REPORT = (
    b"X-Spam-Flag: YES\nX-Spam-Prev-Subject: a\nContent-Type: multipart/mixed; boundary=b\n\n"
    b"--b\n\n 1.0 RULE\n--b\nContent-Type: a/b; x-spam-type=original\n\nTo: a\n\nb\n--b--"
)
_ALTERNATIVES = (
    b"Subject: [EXTERNAL] a\nContent-Type: multipart/alternative; boundary=b\n\n"
    b"--b\nContent-Type: text/plain; format=flowed; delsp=yes; charset=utf-16\n\n> a \n> b\n"
    b'--b\nContent-Type: text/calendar\n\nBEGIN:VALARM\nEND:\nURL;a="b":c\\n\n d\n'
    b"--b\nContent-Type: multipart/related; boundary=c; start=1\n\n--c\nContent-ID: 1\n"
    b"Content-Type: text/enriched; charset=iso-2022-jp-2\n\n<param>\x1b$B2q\x1b(B\n--b--\n"
)
_GATEWAY = (
    b"Content-Type: text/html\n\n<body><div>CAUTION: External email. Do not click.</div><br>"
    b"https://a.safelinks.protection.outlook.com/?url=http%3A%2F%2Fa&amp;data=1 "
    b"https://urldefense.proofpoint.com/v2/url?u=http-3A__a&d=b "
    b"https://urldefense.com/v3/__http:/a*b**A__;KyMj!!c$"
)
_RTF = rb"{\rtf1\ansicpg1251{\fonttbl{\f0\fcharset204 A;}}\uc1\u-9?\'f1{\pict\bin1 a}\par b}"
_COMPRESSED_RTF = bytes(8) + b"LZFu" + bytes(4) + b"\x01\x00\x05 abc}"
_TNEF = bytes.fromhex(
    "789f3e220100 01079006000400 0000e4040000 0000"
    "010390060024000000 02000000 1f000010 01000000 02000000 61000000 02011310 01000000 01000000 62"
    "000000 0000 020290060000000000 0000 021080010006000000 612e656d6c00 0000"
    "020f80060003000000 0a0a63 0000"
)
_SIGNED_DATA = bytes.fromhex(
    "3080 06092a864886f70d010702 a080 3080 020101 3100 3080 06092a864886f70d010701 a080 2480"
    "048103 0a0a61 040162 0000"
)
_MBOX = (
    b'X-Gmail-Labels: Spam,"a,b",=?utf-8?q?a?=,&AOk-\n c\nX-Mozilla-Status: 0001\nX-IMAP: 1\n\n'
    b">From a\n\nFrom - \r\nX-Mozilla-Status2: 00200000\n\na\n"
)
_EMLX = b"9\nTo: a\n\nb\n<?xml?><plist><key>flags</key><integer>16777218</integer></plist>\n"
_BIF = (
    b'network "n" { property a; }\n// c\nvariable a { type discrete [ 2 ] { y, "n o" }; }\n'
    b"variable b { type discrete [ 2 ] { y n }; property p; } /* c */\n"
    b"probability ( a ) { table 0.5, 0.5; }\n"
    b"probability ( b | a ) { (y) 1e-1, 0.9; default 1 0; }\n"
)


_STYLE_SHEET = (
    b"a>b,.c:not(#d)~[e=f]:nth-child(2n+1){display:none;--a:1px;font:0/0 a;opacity:calc(1 - .9)}"
    b"@media screen and (max-width:9em){@supports(a:b){p{color:rgb(1 2 3/4%)!important}}}"
    b"div{width:var(--a,1pt);text-indent:-9em;clip:rect(0,0,0,0);background:url(a) #fff}/*a*/"
)
_EXPORT = b"""{"type": "run", "id": 1, "time": "2027-01-01T00:00:00+00:00", "model": "fused", \
"junk_folders": ["a"], "text_columns": [["b"]]}
{"type": "document", "digest": "01", "source": "a", "position": 1, "explicit_runs": [1], \
"labels": [{"run": 1, "label": "ham"}], "headers": "", "subject": "", "body": "a", "markup": ""}
{"type": "junk folder", "name": "a"}
{"type": "suspect label", "digest": "02", "label": "ham"}
{"type": "spam verdict", "digest": "03"}
{"type": "move", "account": "a", "time": 1.5, "digest": "04", "source": "a", "key": "1", \
"target": "b", "is_undo": false, "label": "spam"}
{"type": "message state", "account": "a", "digest": "04", "state": "sorted", "arrival_time": 1}
{"type": "sender rule", "pattern": "a.example", "action": "block"}
{"type": "sent message", "digest": "05", "run": 1, "message_id": "a", "sender": "a@b", \
"recipients": "c@d"}
{"type": "end", "documents": 1}
"""
_MSF = (
    b'// <!-- <mdb:mork:z v="1.4"/> -->\n< <(a=c)> (80=m)(81=flags)(82=message-id)(83=storeToken)'
    b"(84=ns:msg:db:table:kind:msgs)><(90=a@\\\n$62)>{1:^80 {(k^84:c)(s=9)[1:m]} [1(^81=1)(^82^90)]"
    b"[2[(a=b)](^83=63)-(msgOffset=0)]}@$${1{@{-1:^80 -1 2 ! 0}[-2:^80]@$$}1}@@$${2{@@$$}~~}@"
)


def _make_msg():
    message = msgforge.Message("é", "<p>a", to=["a@b"], sender=("c@d", "é"))
    message.attach_bytes("a.txt", b"a")
    return message.as_bytes()


def _make_pst():
    pst = PstWriter()
    properties = {0x37: "é", 0x7D: "To: a\r\n", 0x1013: b"<p>a", 0x1009: _COMPRESSED_RTF}
    attachment = {0x3705: 1, 0x3707: "a.txt", 0x3701: b"a"}
    pst.add_message(pst.add_folder("Inbox"), properties, [{0x3003: "a@b"}], [attachment])
    return pst.serialize()


def _make_zip():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("é/1.eml"), b"To: a\n\nb")
    return buffer.getvalue()


def _make_tar():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("é.eml"))
    return buffer.getvalue()[:2048]


SEEDS = {
    "mbox": [_MBOX, b"Content-Length: 8\n\nFrom - \n\nFrom a\nTo: b\nCc: c\n"],
    "msf": [_MSF],
    "proton": [b'{"Payload": {"LabelIDs": ["4"], "Unread": 1}}', b'[{"ID": "a", "Name": "Junk"}]'],
    "msg": [_make_msg()],
    "pst": [_make_pst()],
    "export": [_EXPORT],
    "css": [_STYLE_SHEET, _STYLE_SHEET.partition(b"{")[2].partition(b"}")[0]],
    "emlx": [
        _EMLX,
        gzip.compress(_EMLX, mtime=0),
        lzma.compress(_EMLX),
        "To: a\n\nb".encode("utf-16"),
    ],
    "file": [
        _make_zip(),
        _make_tar(),
        b'sep=;\nlabel;text\nham;"a\nb"\nspam;c\n',
        b'ham\t"a"\nspam\tb\n',
        b'{"text": "a", "is_spam": 1}\n',
        b"ham a/1.eml\n",
    ],
    "message": [_MESSAGE, _BROKEN, _REPORT, _ALTERNATIVES, _GATEWAY],
    "tnef": [_TNEF],
    "smime": [_SIGNED_DATA],
    "rtf": [_RTF, _COMPRESSED_RTF],
    "html": [_PAGE],
    "spamd": [
        b"CHECK SPAMC/1.5\r\nContent-length: 5\r\nUser: a\r\n\r\nTo: a",
        b"TELL SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + zlib.compress(b"To: a"),
        b"PING SPAMC/1.2\r\n",
    ],
    "ispell": ["^a worng wörd, don’t\n*teh\n&Teh\n@x\n!\n%\n+\nMcTeh a@b.org İß 1st".encode()],
    "bif": [_BIF],
}

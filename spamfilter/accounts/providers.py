"""The large mail providers: their IMAP servers, and what they require for a login."""

from typing import NamedTuple

from spamfilter.features.mail.domains import find_registrable_domain
from spamfilter.sources.imap.url import ImapUrl, format_imap_url

_APP_PASSWORD = "needs an app password in place of your usual one. Create it"
_ENABLE_IMAP = "must have IMAP access switched on in its webmail settings."
_AUTHORIZATION_CODE = (
    "needs an authorization code in place of your password. Switch on IMAP in its webmail "
    "settings to get one."
)


class Provider(NamedTuple):
    name: str
    host: str
    domains: str  # separated by spaces; each is listed, since a lookalike must get no password
    requirement: str = ""  # completes a sentence that starts with `name`
    requires_oauth: bool = False
    port: int = 993
    implicit_tls: bool = True

    @property
    def login_hint(self) -> str:
        return self.requirement and f"{self.name} {self.requirement}"


PROVIDERS = (
    Provider(
        "Gmail",
        "imap.gmail.com",
        "gmail.com googlemail.com",
        f"{_APP_PASSWORD} at https://myaccount.google.com/apppasswords, which requires "
        "2-Step Verification.",
    ),
    Provider(
        "Microsoft",
        "outlook.office365.com",
        "outlook.com outlook.de outlook.es outlook.fr outlook.it outlook.jp hotmail.com "
        "hotmail.co.uk hotmail.de hotmail.es hotmail.fr hotmail.it hotmail.co.jp live.com "
        "live.co.uk live.de live.fr live.it live.nl live.jp msn.com",
        "accepts no passwords, only OAuth with a client ID of your own. Register an application at "
        "https://entra.microsoft.com, allow it public client flows, and give it as --client-id.",
        requires_oauth=True,
    ),
    Provider(
        "Yahoo",
        "imap.mail.yahoo.com",
        "yahoo.com yahoo.ca yahoo.co.uk yahoo.co.in yahoo.com.au yahoo.com.br yahoo.com.mx "
        "yahoo.de yahoo.es yahoo.fr yahoo.it ymail.com rocketmail.com",
        f"{_APP_PASSWORD} under Account Security.",
    ),
    Provider("AOL", "imap.aol.com", "aol.com aim.com", f"{_APP_PASSWORD} under Account Security."),
    Provider(
        "iCloud",
        "imap.mail.me.com",
        "icloud.com me.com mac.com",
        f"{_APP_PASSWORD} at https://account.apple.com, under Sign-In and Security.",
    ),
    Provider(
        "Fastmail",
        "imap.fastmail.com",
        "fastmail.com fastmail.fm",
        f"{_APP_PASSWORD} in its settings, under Privacy & Security.",
    ),
    Provider(
        "Proton Mail",
        "127.0.0.1",
        "proton.me protonmail.com protonmail.ch pm.me",
        "is reached through Proton Mail Bridge. Use the password that Bridge shows, export its "
        "certificate, and set SSL_CERT_FILE to that file.",
        port=1143,
        implicit_tls=False,
    ),
    Provider("GMX", "imap.gmx.net", "gmx.net gmx.de gmx.at gmx.ch", _ENABLE_IMAP),
    Provider("GMX", "imap.gmx.com", "gmx.com gmx.co.uk gmx.fr gmx.es gmx.us", _ENABLE_IMAP),
    Provider("WEB.DE", "imap.web.de", "web.de", _ENABLE_IMAP),
    Provider("Zoho", "imap.zoho.com", "zoho.com zohomail.com", _ENABLE_IMAP),
    Provider("Xfinity", "imap.comcast.net", "comcast.net", _ENABLE_IMAP),
    Provider("Naver", "imap.naver.com", "naver.com", _ENABLE_IMAP),
    Provider(
        "Yandex",
        "imap.yandex.com",
        "yandex.com yandex.ru ya.ru",
        f"{_APP_PASSWORD} in Yandex ID, under Security.",
    ),
    Provider(
        "Mail.ru",
        "imap.mail.ru",
        "mail.ru inbox.ru list.ru bk.ru",
        f"{_APP_PASSWORD} in its security settings.",
    ),
    Provider("NetEase", "imap.163.com", "163.com", _AUTHORIZATION_CODE),
    Provider("NetEase", "imap.126.com", "126.com", _AUTHORIZATION_CODE),
    Provider("NetEase", "imap.yeah.net", "yeah.net", _AUTHORIZATION_CODE),
    Provider("QQ Mail", "imap.qq.com", "qq.com foxmail.com", _AUTHORIZATION_CODE),
    Provider("mailbox.org", "imap.mailbox.org", "mailbox.org"),
    Provider("Posteo", "posteo.de", "posteo.de posteo.net"),
    Provider("Telekom", "secureimap.t-online.de", "t-online.de magenta.de"),
    Provider("Orange", "imap.orange.fr", "orange.fr wanadoo.fr"),
    Provider("Free", "imap.free.fr", "free.fr"),
)


def find_account_url(address: str) -> str | None:
    """Return the IMAP URL for the mail `address`, if its provider is known. Nothing is sent."""
    domain = address.rpartition("@")[2].lower()
    for provider in PROVIDERS:
        if domain in provider.domains.split():
            return format_imap_url(address, provider.host, provider.port, provider.implicit_tls)
    return None


def find_provider(url: ImapUrl) -> Provider | None:
    """Return the provider that runs the server of `url`, whatever the user's own domain is."""
    exact = (p for p in PROVIDERS if (p.host, p.port) == (url.host, url.port))
    aliases = (p for p in PROVIDERS if find_registrable_domain(url.host) in p.domains.split())
    return next(exact, None) or next(aliases, None)

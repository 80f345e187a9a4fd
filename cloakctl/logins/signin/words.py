"""The words that back up a form's structure. They are matched in labels, and in names, ids and URLs."""

import functools
import re
import unicodedata


@functools.lru_cache(4096)
def fold(text: str) -> str:
    """Lower-case words without accents: `user_loginName` is `user login name`, and `Contraseña` is `contrasena`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[-_/.$:\[\]#?=&+]", " ", text).replace("’", "'")
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced.casefold()))
    return " ".join(unicodedata.normalize("NFC", plain).replace("ı", "i").replace("ł", "l").split())


class Words:
    """Patterns for folded text, each of which begins a word. Scripts that have no spaces go in `anywhere`."""

    def __init__(self, starts: str, anywhere: str = "") -> None:
        self._source = rf"(?<![^\W\d])(?:{starts})" + (f"|{anywhere}" if anywhere else "")

    @functools.cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def __call__(self, *texts: str) -> bool:
        return any(self._pattern.search(fold(text)) for text in texts)


SIGN_IN = Words(
    r"log ?(?:me )?[io]n|sign ?(?:me )?[io]n|authenticate|anmeld|einlog|connexion|(?:se|me) connecter|connectez"
    r"|s'identifier|identifiez|inicia\w* (?:de |la )?sess?[ia]|inicio de sesion|acceder|acceso\b|ingres[ao]|entrar"
    r"|accedi|accesso|acessar|inlog|aanmeld|logg?a? (?:inn?|ind|pa)\b|kirjaudu(?! ulos)|kirjautu|zaloguj|logowanie"
    r"|prihlas|bejelentkez|belepes|autentific|conectare|giris|oturum ac|masuk|(?:d|đ)ang nhap|воити|вход|увіити|вхід"
    r"|συνδεση|εισοδος|prijav|prisijung",
    r"ログイン|サインイン|登录|登入|登錄|로그인|تسجيل الدخول|دخول|ورود|התחבר|כניסה|เข้าสู่ระบบ|लॉग ?इन|साइन इन",
)
SIGN_UP = Words(
    r"sign ?up|regist|join\b|enrol|create (?:\w+ ){0,2}account|new account|get started|(?:free )?trial\b"
    r"|konto (?:erstellen|anlegen)|s'inscrire|inscri|creer (?:\w+ )?compte|cr[ei]ar? (?:\w+ )?(?:cuenta|conta|account)"
    r"|cadastr|iscri|account aanmaken|skapa konto|opprett? |rekisteroi|luo tili|zarejestr|rejestr|zaloz konto|regisztr"
    r"|inregistr|kayit|kaydol|uye ol|daftar|(?:d|đ)ang ky|регистр|зарегистр|зареєстр|реєстр|создать|εγγραφη"
    r"|buat akun|tao tai khoan|opret|vytvor\w* ucet|creeaz|fiok letre|hesap olustur|створити",
    r"新規登録|会員登録|登録する|アカウント.?作成|注册|註冊|가입|إنشاء حساب|ثبت نام|הרשמה|สมัคร|पंजीकरण|साइन अप",
)
SIGN_OUT = Words(
    r"log ?(?:out|off)|sign ?(?:out|off)|abmelden|ausloggen|deconne|cerrar sesion|salir\b|sair\b|terminar sessao"
    r"|esci\b|uitloggen|afmelden|logg?a? u[td]\b|kirjaudu ulos|wyloguj|odhlas|kijelentkez|cikis|keluar|выити|выход"
    r"|вииити|виити|αποσυνδεση",
    r"ログアウト|退出|登出|로그아웃|تسجيل الخروج|התנתק|ออกจากระบบ",
)
ABOUT_SIGN_IN = Words(
    r"history|activity|method|setting|security|option|help|attempt|last\b|recent|another|how\b|trouble"
    r"|hilfe|aide\b|ayuda|ajuda|aiuto|hulp|hj[aæe]l?p|pomoc|помощ"
)
ADD = Words(r"add\b|creat|set ?up|regist|manage|enable|learn|what\b")
CHANGE = Words(
    r"change|update|save\b|delete|remove|deactivate|disable|reset|recover|forgot|lost\b|(?:set|new|choose a) password"
    r"|invite|andern|speichern|loschen|zurucksetzen|vergessen|modifier|changer|enregistrer|supprimer|reinitialis"
    r"|oublie|cambi|guardar|eliminar?\b|restablec|olvid|recuper|alterar|salvar?\b|esquec|dimentic|wijzig|opslaan"
    r"|vergeten|zmien|zapisz|изменить|сменить|сохранить|удалить|восстанов|забыли"
    r"|glomt|glemt|unohd|zapomn|zapomen|elfelejt|uitat|zaborav|pamirs|aizmirs|unut|lupa|quen|ξεχασ|забули",
    r"変更|保存|削除|再設定|忘れ|修改|删除|重置|忘记|변경|저장|삭제|찾기",
)
NOT_CREDENTIALS = Words(
    r"search|q$|s$|query|filter|newsletter|subscri|mailing|mailchimp|waitlist|notify|coupon|promo|voucher|discount"
    r"|gift|zip|postal|post ?code|comment|feedback|contact|such(?:e|en|begriff)\b|abonn|recherch|busca|suscri|boletin"
    r"|pesquis|cerca\b|zoek|nieuwsbrief|nyhetsbrev|prenumer|uutiskirje|szukaj|bulten|поиск|наити|подпис|рассылк",
    r"検索|購読|メルマガ|搜索|搜尋|订阅|訂閱|검색|구독|بحث|חיפוש",
)
USERNAME = Words(
    r"user|e ?mail|mail|log ?[io]n|account|identif|uid\b|id\b|member|customer|phone|mobile|benutzer|kennung|kunden"
    r"|utilisateur|courriel|usuario|correo|utente|gebruiker|anvandar|bruker|bruger|kayttaja|uzytkownik|kullanici"
    r"|логин|почта|пользовател",
    r"ユーザ|メール|用户|账号|帳號|邮箱|아이디|이메일|المستخدم|البريد|משתמש",
)
NOT_USERNAME = Words(r"company|tenant|organi[sz]ation|org\b|domain|realm|workspace|firma|mandant|societe|empresa")
PERSONAL = Words(r"(?:first|last|full|given|family|sur|display) ?name|birth|vorname|nachname|prenom|apellido|cognome")
REPEAT = Words(r"confirm|repeat|retype|again|new\b|wiederhol|neues|nouveau|nueva|repet")
OPTIONAL = Words(r"optional|optionnel|facultati|opcional|opzional|необязательно", r"任意|选填|선택")
HONEYPOT = Words(r"honey ?pot|hp\b|bot ?(?:field|trap|check)|leave (?:\w+ ){0,2}(?:blank|empty)|(?:do not|don't) fill")
CAPTCHA = Words(
    r"(?:re|h)?captcha|not a robot|are (?:you )?(?:a )?human|(?:characters|letters|text|code) (?:\w+ ){0,3}"
    r"(?:image|picture)|капча|с картинки",
    r"画像認証|图形验证|图片验证|자동입력",
)

CODE = Words(
    r"[th]?otp|2 ?fa|mfa|tfa\b|two (?:factor|step)|2 (?:factor|step)|second factor|one time|authenticator|verif"
    r"|passcode|token|code\b|\w+code\b|codigo|codice|kod|koodi|einmal|zwei faktor|код|κωδικος επαληθ",
    r"コード|ワンタイム|验证码|驗證碼|动态码|인증 ?(?:번호|코드)|رمز|קוד|รหัสยืนยัน",
)
SECOND_FACTOR = Words(r"[th]?otp|2 ?fa|mfa|tfa\b|two (?:factor|step)|2 (?:factor|step)|one time|authenticator")
RECOVERY_CODE = Words(r"recovery|backup|scratch|emergency|wiederherstell|secours|recuperacion")
CODE_FROM_APP = Words(
    r"totp|authenticator|autenticador|authy|generat|(?:aut\w+|mobile|your|the|der|ihrer) app\b|аутентификатор"
    r"|app?li[ck]\w* (?:d'|de |di )?aut|(?:cod|kod|код)\w* (?:\S+ ){0,3}(?:l')?(?:app\b|app?li[ck]|приложен)",
    r"認証アプリ|验证器|驗證器|인증 ?앱",
)
CODE_WAS_SENT = Words(
    r"sms|texted|text message|e?mailed|we(?:'ve| have| just)? sent|(?:was|been|code) sent|your (?:e ?mail|inbox)"
    r"|gesendet|geschickt|envoye|enviad|enviamos|inviato|отправ",
    r"送信しました|已发送|短信",
)
ENROL = Words(r"scan (?:\w+ ){0,2}qr|set ?up (?:\w+ )?(?:two factor|2fa|authenticator)|activate authenticator")
PASSKEY = Words(
    r"pass ?key|webauthn|security key|fido|sicherheitsschlussel|cle d'acces|(?:llave|clave) de acceso|chave de acesso"
    r"|ключ доступа",
    r"パスキー|通行密钥|패스키",
)
PASSWORD = Words(
    r"password|passwort|kennwort|mot de passe|contrasena|senha|wachtwoord|losenord|salasana|hasl|sifre|парол"
    r"|hesl|jelsz|adgangskode|passord|parol|lozink|kata sandi|mat khau",
    r"パスワード|密码|密碼|비밀번호|كلمة المرور|סיסמ",
)
PROVIDER = Words(
    r"sso\b|single sign|saml|oauth|oidc|openid|idp\b|(?:continue|log ?in|sign ?in) (?:with|using|via|through)"
    r"|(?:anmelden|weiter|fortfahren) mit|mit \w+ (?:anmelden|fortfahren)|(?:continuer|connecter|connexion) avec"
    r"|(?:continuar?|sesion|entrar|accedi) co[nm]\b|google|microsoft|apple|facebook|github|okta|воити через"
)

# Unlike a provider's bare name, it is a way in even where nothing else speaks of signing in.
BY_PROVIDER = Words(
    r"(?:with|use|via) (?:\w+ )?(?:sso|single sign)|sso$"
    r"|(?:continu\w*|weiter|fortfahren|doorgaan) (?:with|avec|con|com|mit|met) (?:google|microsoft|apple|github|okta)"
)

BRAND = Words(r"google|microsoft|apple|facebook|github|okta")
PROVIDER_PATH = Words(r"sso\b|saml|oauth|oidc|openid|shibboleth|cas\b")

REMEMBER = Words(
    r"remember|(?:stay|keep me|remain) (?:signed|logged)|keep ?(?:me|login|signed|logged)|kmsi|persist|auto ?login"
    r"|trust|(?:don't|do not) ask|angemeldet bleiben|merken|vertrau|rester connecte|souvenir|recordar|recuerd"
    r"|mantener|lembr|manter|ricorda|resta\w* (?:connesso|collegato)|rimanere|onthoud|(?:ingelogd|aangemeld) blijven"
    r"|kom ihag|husk|muista|zapamietaj|hatirla|запомнить|оставаться|не выходить",
    r"保持|記憶|维持|維持|记住|記住|自动登录|유지|تذكرني|זכור",
)
NEGATION = Words(r"(?:don't|not|never|nicht|pas|no|nao|non|niet|ikke|inte|ala|nie|не)\b|donot", r"ない|不")
ASK_AGAIN = Words(r"ask|again|frag|demander|pregunt|pergunt|chied|vragen|sporg|pytaj|спрашив|выходить", r"不再")
NOT_REMEMBER = Words(
    r"show|reveal|toggle|terms|agree|accept|privacy|consent|marketing|offers|news|updates|public|shared|log ?out"
    r"|anzeigen|agb|akzeptier|offentlich|afficher|conditions|j'accepte|mostrar?|acepto|terminos|чужои|соглас",
    r"表示|同意|显示|동의",
)
SUBMIT = Words(
    r"submit|continue|next|proceed|verify|confirm|enter\b|go\b|ok\b|unlock|weiter|bestatig|continu|suivant|valider"
    r"|siguiente|verific|avanti|volgende|dalej|далее|продолжить|подтвердить"
    r"|prosseguir|verder|doorgaan|fortsa|fortsett|fortsæt|nasta|neste|næste|bekr[aeæ]ft|jatka|seuraava|pokracov|tovabb"
    r"|nastavi|testi\b|turpin|edasi|devam|ileri|lanjut|tiep tuc|συνεχ|далі|продовж",
    r"次へ|続行|確認|下一步|继续|确认|다음|확인",
)
NOT_SUBMIT = Words(
    r"show|hide|reveal|toggle|eye\b|visib|clear|cancel|back\b|close|help|forgot|resend|send (?:\w+ ){0,3}(?:link|code)"
    r"|magic|edit\b|another|different|language|guest|abbrechen|zuruck|anzeigen|annuler|retour|afficher|cancelar"
    r"|volver|mostrar|отмена|назад"
)
YES = Words(r"(?:yes|ja|oui|si|sim|tak|evet|kylla|да|так)\b|trust|stay|keep|remember", r"はい|^是|^예")
NO = Words(r"(?:no|not|nein|nicht|non|nao|nee|nej|nei|nie|ei|hayir|нет)\b|don't|never|cancel", r"いいえ|否|아니")
SKIP = Words(
    r"not now|skip(?! to| nav)|(?:maybe|me|this|it) later|later$|no,? thanks|spater|uberspringen|plus tard|ignorer"
    r"|ahora no|omitir|mas tarde|agora nao|non ora|пропустить|позже",
    r"後で|スキップ|跳过|稍后|나중에",
)
REFUSE_COOKIES = Words(
    r"reject|decline|deny|refus|necessary|essential|without|ablehnen|notwendig|sans accepter|rechaz|necesari|rejeit"
    r"|recus|rifiut|weiger|avvis|odrzuc|отклон",
    r"拒否|拒绝|거부",
)
ACCEPT_COOKIES = Words(
    r"accept|agree|allow|got it|ok\b|akzept|zustimm|j'accepte|acept|aceit|accett|принять", r"同意|接受"
)
SETTINGS = Words(r"setting|preferenc|manage|customi|option|more|einstellung|parametr|personnalis|configur|subscri|abo")
CLOSE = Words(
    r"close|dismiss|no,? thanks|not now|schliessen|fermer|cerrar|fechar|chiudi|закрыть|x$", r"[×✕✖]|閉じる|关闭"
)
AGREEMENT = Words(r"terms|agree|accept|authori[sz]e|allow|grant|permission|consent|wants|nutzungsbeding|conditions")

REFUSED = Words(
    r"incorrect|invalid|wrong (?:\w+ ){0,3}(?:password|code|credentials)|not (?:match|correct|valid|recogni)|bad cred"
    r"|(?:login|sign in|authentication) failed|denied|locked|falsch|ungultig|errone|errat[ao]|incorret|onjuist"
    r"|felaktig|nieprawidlow|hatali|неверн|неправильн",
    r"正しくありません|間違|错误|錯誤|올바르지|일치하지",
)
# Trouble that says nothing about the password.
SITE_TROUBLE = Words(
    r"csrf|xsrf|(?:token|session|page|form) (?:\w+ ){0,2}(?:expired|mismatch|timed out)|unavailable|maintenance"
    r"|again later|too many|server error|network error|went wrong|cookies (?:\w+ ){0,2}(?:blocked|enabled|disabled)"
    r"|wartung|indisponible|mantenimiento"
)
UNFINISHED = Words(
    r"check your (?:e ?mail|inbox|phone|device)|approve (?:\w+ ){0,3}(?:request|sign|log)|waiting for|magic link"
    r"|we(?:'ve| have)? sent|push notification|verify (?:it's you|your)|password (?:has )?expired|insert your"
)
# What a site shows only once the password was right.
NEXT_STEP = Words(
    r"2 ?fa|mfa\b|two (?:factor|step)|2 (?:factor|step)|authenticator|security (?:key|question)|zwei faktor"
    r"|(?:accept|agree to|updated) (?:\w+ ){0,3}terms|wants to access"
    r"|(?:choose|select) (?:an?|your) (?:workspace|organi)"
)
UNFINISHED_PATH = Words(
    r"log ?[io]n|sign ?in|auth|sso\b|2fa|mfa|otp|verif|challenge|checkpoint|approv|push"
    r"|error|fail|terms|consent|expired|locked"
)

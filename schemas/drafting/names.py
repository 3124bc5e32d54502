"""What a column's name suggests. Each pattern must match whole words of the name."""

import re
import unicodedata

COUNT = (
    r"n|num|number|count|total|\w*size|age|years?|months?|weeks?|days?|hours?|hrs|child\w*|kids|rooms|persons|members"
    r"|score|amount|income|wage|salary|price|\w*(?:数|年齢|人口|額)\w*"
)
TALLY = r"num\w+|nb|cnt|times|visits|trips|nights|siblings|sibs|cars|drinks|births|length|tenure|duration|exper\w*"
ATTITUDE = (
    r"\w*satisf\w*|agree\w*|(?:dis)?trust\w*|trst\w+|stf\w+|happy|happiness|rating|likert|importan\w+|confidence"
    r"|likelihood|approval"
)
NOMINAL = (
    r"marital\w*|race|ethnic\w*|religion|party|vote|status|reason|brand|choice|mode|relat\w+|colou?r|weekday|wave|occ"
)
IDENTIFIER = (
    r"id|ids|ident|identifier|uuid|guid|serial\w*|ssn|nino|passport|e ?mail|phone|telephone|mobile|address|seqn|\w*name"
    r"|(?!\w*(?:val|pa|cov|ca|ac|ur|flu|lip|ro|hum|rap|gr|hybr|liqu|sol|orb|m|k|b|vo)id\b)\w{1,10}id[a-z]?"
    r"|(?:id|case|record|person|resp|respondent|account|patient|customer) ?(?:no|nr|num|number)"
    r"|lfdn|\w*(?:番号|氏名|住所)"
    r"|idcode|identifi(?:ant|cador|cativo|cator|kator)|kennung|lfdnr|lopenr|lopnr|matricul[ae]|matricola|siren|siret"
    r"|(?:person|personen|patienten|kunden|fall|betriebs|volg)(?:nr|nummer)|pesel|dni|cpf|bsn|nom|prenom|nombre|nome"
    r"|apellidos?|cognome|naam|namn|navn|nimi|nazwisko|jmeno|фамилия|фио|идентификатор"
    r"|\w*(?:名前|姓名|编号|編號|身份证|身分證|번호|성명|이름)"
)
UNIT = (
    r"patient(?:e|en|in)?|pa[cz]iente|pacjent|persone?|personne|persona|pessoa|osoba|subject|respondent|participant"
    r"|client|cliente|customer|kunde|employer|employee|arbeitgeber|employeur|firma?|company|empresa|entreprise|impresa"
    r"|betrieb|bedrijf|interviewer|agent|пациент|患者|顧客|企業|事業所|企业|病人|환자|기업"
)
"""A whole name that says whom the column stands for."""
CLUSTER = (
    r"school|class|classroom|teacher|hospital|clinic|doctor|plant|establishment|workplace|cluster|psu"
    r"|schule|klasse|krankenhaus|klinik|ecole|classe|hopital|etablissement|enqueteur|escuela|colegio|escola|scuola"
    r"|ospedale|entrevistador|klas|ziekenhuis|skola|skole|koulu|szkola|szpital|школа|больница"
    r"|学校|学級|病院|工場|調査員|班级|医院|학교|병원"
)
"""The same for a group of people. Alone, such a word may also name years of schooling or nights in hospital."""
TERRITORY = (
    r"(?:country|state|nation|province|prefecture)(?:abb\w*|code|name|id|fips?)?|land|staat|pays|pais|страна|国名?"
)
CLASSIFICATION = (
    rf"{TERRITORY}|(?:state|city|town|area|job|product|type|class|group)(?:s|id|code|name|nr|fips?)?"
    r"|(?:region|district|county|country|prefecture|province|municipal|occup|industr|categor|classif|stratum|strata"
    r"|neighbou?rhood|nationalit|language|sector|diagnos|postcode"
    r"|gemeinde|kreis|landkreis|bezirk|bundesland|kanton|beruf|branche|wirtschaftszweig|commune|departement|profession"
    r"|metier|secteur|provinc|comarca|ocupa|profesi|actividad|comune|settore|concelho|freguesia|distrito|gemeente"
    r"|beroep|kommun|yrke|ammatti|gmina|powiat|wojewodztwo|zawod|okres|povolani|регион|район|област|професси|отрасл)\w*"
    r"|paese|kraj|obec|kunta|fylke|zip|plz|puma|fips|nuts|lau|isco|isic|nace|naics|sic|soc"
    r"|occ|kldb|icd|isced|coicop|\w*(?:都道府県|市区町村|市町村|地域|職業|産業|分類|国籍|职业|行业|行業|产业|地区|地區"
    r"|省份|城市|区县|分类|직업|산업|지역|시군구|시도|분류)\w*"
)
AMOUNT = (
    r"n|number of|count|total|\w*size|age|years?|months?|weeks?|days?|hours?|hrs|minutes?|time|period|score|rank"
    r"|percentile|amount|\w*income|wages?|salary|pay|paid|earnings|rent|price|cost|spending|sales|wealth|pop|population"
    r"|weight|height|distance|alter|jahr|\w*einkommen|lohn|einwohner|annee|revenu|salaire|edad|ingresos?|reddito|inkomen"
    r"|\w*(?:数|年齢|人口|額|所得|収入|年龄|收入|나이|소득)\w*"
)
PERSONAL_CONSTANT = (
    r"sex[eo]?|gender|female|male|geschlecht|sesso|geslacht|kon|plec|性別|性别|성별|birth ?(?:date|year)|dob|race"
)
HOUSEHOLD = r"hh\w*|hid|house\w*|hhld\w*|family|fam ?id|dwelling\w*|serial(?:no)?|世帯\w*"
WEIGHT = r"weights?|\w*wgt\w*|\w*wght|\w+weight|\w*wt[a-z]?|wt\w+|pond\w*|gewicht|\w*(?:乗率|ウエイト|ウェイト)"
BODY = r"height|bmi|kg|lbs?|grams?|birth\w*|body\w*|身長"
KEYS = [
    r"agep?|birth ?(?:date|year)|dob|\w*年齢",
    r"sex|gender|性別",
    r"region|state|county|district|prefecture|province|municipality|city|puma|zip|postcode|都道府県",
    r"marital\w*|marriage",
    r"race|ethnic\w*|nationality|citizenship",
    r"educ?|education",
    r"occupation",
]
SENSITIVE = (
    r"\w*income|earnings?|wages?|salary|wealth|debt|poverty|health\w*|diagnos\w*|disease|disabilit\w*|diabetes|hiv"
    r"|depress\w*|relig\w*|\w*(?:所得|収入|年収)"
)


def mentions(name: str, pattern: str) -> bool:
    return re.search(rf"\b(?:{pattern})\b", _words(name)) is not None


def suggests_id(name: str) -> bool:
    """`district_name` and `occupation_id` name a classification, and `amount_prepaid` an amount."""
    is_id = mentions(name, IDENTIFIER) or re.fullmatch(rf"(?:{UNIT})(?: code| key| [0-9]+)?", _words(name)) is not None
    return is_id and not mentions(name, CLASSIFICATION + "|amount")


def suggests_cluster(name: str) -> bool:
    """`school` and `class_nr` do, and `school_type` and `social_class` do not."""
    return re.fullmatch(rf"(?:{CLUSTER}|{UNIT}) ?(?:id|no|nr|num|number|code|key)?", _words(name)) is not None


def suggests_classification(name: str) -> bool:
    return mentions(name, CLASSIFICATION)


def suggests_amount(name: str) -> bool:
    return mentions(name, AMOUNT) and not suggests_id(name)


def _words(name: str) -> str:
    """In lower case, and with Latin letters bare of their accents."""
    bare = re.sub(r"(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", name))
    spaced = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=[0-9])|[\W_]+"
    return re.sub(spaced, " ", unicodedata.normalize("NFC", bare)).lower()

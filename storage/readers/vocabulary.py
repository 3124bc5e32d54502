"""Words that name columns. Over a column of persons' names, nothing else tells `Surname` from one more surname."""

import re
import unicodedata

BY_LANGUAGE = {
    "English": "id identifier key code number no ref name names surname forename firstname lastname first last full "
    "given family middle user username person patient respondent employee customer client student member household "
    "sex gender age birth date of year month time place address street city town village municipality district county "
    "region province prefecture state country area local authority postcode zip email phone home nationality "
    "citizenship ethnicity race religion language marital status education occupation job title industry sector "
    "employer company department school income salary wage weight diagnosis type category group class label value "
    "description comment comments note notes text question answer response variable var column col field item q v",
    "German": "vorname nachname geschlecht alter ort wohnort stadt gemeinde kreis bundesland beruf familienstand "
    "einkommen diagnose kennung nummer",
    "French": "nom prénom sexe âge ville commune département région pays métier profession adresse identifiant",
    "Spanish, Portuguese, Italian": "nombre apellido apellidos sexo género edad ciudad municipio provincia país "
    "ocupación profesión nome sobrenome idade cidade estado profissão cognome sesso età città comune professione",
    "Dutch, Nordic": "naam voornaam achternaam geslacht leeftijd woonplaats gemeente beroep namn navn nimi kön kjønn "
    "køn sukupuoli kommun kommune kunta yrke",
    "Polish, Czech, Turkish": "imię nazwisko płeć wiek miasto województwo zawód jméno příjmení pohlaví obec soyad "
    "cinsiyet şehir meslek",
    "Russian, Ukrainian, Greek": "имя фамилия фио пол возраст город регион профессия прізвище стать місто όνομα "
    "επώνυμο φύλο πόλη",
    "Arabic, Hebrew, Hindi": "الاسم اسم الجنس العمر المدينة المهنة שם מין גיל עיר नाम लिंग आयु शहर",
    "Japanese": "氏名 名前 性別 年齢 住所 地域 都道府県 市区町村 職業 産業 学歴 続柄 番号 世帯番号 コード 地域コード "
    "区分 備考 病名",
    "Chinese, Korean": "姓名 性别 年龄 城市 地区 省份 职业 编号 이름 성명 성별 나이 지역 직업",
}
WORDS = frozenset(" ".join(BY_LANGUAGE.values()).casefold().split())


def is_column_name(cell: str) -> bool:
    """Every word must be one, as `Mexico City` is a value."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\d_.\-/()]", " ", unicodedata.normalize("NFKC", cell))
    words = spaced.casefold().split()
    return bool(words) and WORDS.issuperset(words)

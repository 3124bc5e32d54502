# A small, wide table with very heavy tails, in CP932 with three header rows.
# Run it with: synthgate run deployments/ssdse.yaml --data SSDSE-A-2024.csv
name: ssdse-a
title: Japanese municipalities
credit: National Statistics Center of Japan, SSDSE-A

source: {path: SSDSE-A-2024.csv, encoding: cp932, delimiter: ",", skip_rows: 0, header_rows: 3, names_row: 1, footer_rows: 0, decimal: point}

analysis:
  target: D320101
  regressions:
    - D320101 ~ A1302 + C2108 + F2201 + F2211 + F2221

columns:
  SSDSE-A-2024: {label: 地域コード, type: text, role: identifier}
  Prefecture: {type: category, role: key}
  Municipality: {type: text, role: identifier}
  A1101: {type: integer, role: key, rules: [A1101 = A110101 + A110102]}
  A110101: {type: integer}
  A110102: {type: integer}
  A1102: {type: integer, rules: [A1102 = A110201 + A110202]}
  A110201: {type: integer}
  A110202: {type: integer}
  A1301: {type: integer, rules: [A1301 = A130101 + A130102]}
  A130101: {type: integer}
  A130102: {type: integer}
  A1302: {type: integer, rules: [A1302 = A130201 + A130202]}
  A130201: {type: integer}
  A130202: {type: integer}
  A1303: {type: integer, rules: [A1303 = A130301 + A130302]}
  A130301: {type: integer}
  A130302: {type: integer}
  A1419: {type: integer, rules: [A1419 = A141901 + A141902]}
  A141901: {type: integer}
  A141902: {type: integer}
  A1700: {type: integer}
  A4101: {type: integer}
  A4200: {type: integer}
  A5101: {type: integer}
  A5102: {type: integer}
  A7101: {type: integer}
  A710101: {type: integer}
  A710201: {type: integer}
  A810102: {type: integer}
  A810105: {type: integer}
  A811102: {type: integer}
  A8201: {type: integer}
  A8301: {type: integer}
  A9101: {type: integer}
  A9201: {type: integer}
  B1101: {type: integer}
  B1103: {type: integer}
  C2108: {type: integer}
  C210832: {type: integer}
  C210833: {type: integer}
  C210835: {type: integer}
  C210836: {type: integer}
  C210837: {type: integer}
  C210838: {type: integer}
  C210839: {type: integer}
  C210840: {type: integer}
  C210841: {type: integer}
  C210844: {type: integer}
  C210845: {type: integer}
  C210846: {type: integer}
  C210847: {type: integer}
  C210848: {type: integer}
  C210849: {type: integer}
  C210850: {type: integer}
  C210851: {type: integer}
  C210852: {type: integer}
  C2208: {type: integer}
  C220832: {type: integer}
  C220833: {type: integer}
  C220835: {type: integer}
  C220836: {type: integer}
  C220837: {type: integer}
  C220838: {type: integer}
  C220839: {type: integer}
  C220840: {type: integer}
  C220841: {type: integer}
  C220844: {type: integer}
  C220845: {type: integer}
  C220846: {type: integer}
  C220847: {type: integer}
  C220848: {type: integer}
  C220849: {type: integer}
  C220850: {type: integer}
  C220851: {type: integer}
  C220852: {type: integer}
  C310201: {type: integer}
  C310202: {type: integer}
  D1202: {type: integer}
  D2203: {type: number}
  D2211: {type: number}
  D3201: {type: integer}
  D320101: {type: integer}
  D3203: {type: integer}
  D320303: {type: integer}
  D320308: {type: integer}
  D320310: {type: integer}
  D320311: {type: integer}
  E1101: {type: integer}
  E1501: {type: integer}
  E2101: {type: integer}
  E2401: {type: integer}
  E2501: {type: integer}
  E3101: {type: integer}
  E3401: {type: integer}
  E3501: {type: integer}
  E3901: {type: integer}
  E3904: {type: integer}
  E3905: {type: integer}
  E3906: {type: integer}
  E4101: {type: integer}
  E4501: {type: integer}
  F1102: {type: integer, rules: [F1102 = F110201 + F110202]}
  F110201: {type: integer}
  F110202: {type: integer}
  F1107: {type: integer, rules: [F1107 = F110701 + F110702]}
  F110701: {type: integer}
  F110702: {type: integer}
  F1108: {type: integer, rules: [F1108 = F110801 + F110802]}
  F110801: {type: integer}
  F110802: {type: integer}
  F2201: {type: integer}
  F2211: {type: integer}
  F2221: {type: integer}
  G1201: {type: integer}
  G1401: {type: integer}
  H5507: {type: integer}
  H550701: {type: integer}
  H6130: {type: integer}
  H6131: {type: integer}
  H6132: {type: integer}
  I510120: {type: integer}
  I5102: {type: integer}
  I5103: {type: integer}
  I6100: {type: integer}
  I6200: {type: integer}
  I6300: {type: integer}
  J250302: {type: integer}

policy:
  purpose: code  # with 125 numbers for so few units, a file that passes may not keep the regression, or every relation

# A person file with skips. Run it with: synthgate run deployments/acs.yaml --data acs_national2019.csv
name: acs
title: American Community Survey excerpt
credit: US Census Bureau, as excerpted in NIST's Diverse Communities Data

source: {path: acs_national2019.csv, encoding: utf-8, delimiter: ",", skip_rows: 0, header_rows: 1, footer_rows: 0, decimal: point}

# N means "does not apply". The file has no nonresponse, so nothing is imputed.
columns:
  PUMA: {type: category, role: key, label: Area}
  AGEP: {type: integer, role: key, label: Age, min: 0, max: 99}
  SEX: {type: category, role: key, levels: [1, 2], labels: {1: male, 2: female}}
  MSP: {type: category, role: key, label: Marital status, empty: [N], skip_if: AGEP < 15}
  HISP: {type: category, role: key, label: Hispanic origin}
  RAC1P: {type: category, role: key, label: Race}
  NOC: {type: integer, label: Own children in the household, min: 0, empty: [N], skip_if: HOUSING_TYPE != 1}
  NPF: {type: integer, label: People in the family, min: 2, rules: [NPF > NOC], empty: [N], skip_if: HOUSING_TYPE != 1}
  HOUSING_TYPE: {type: category, levels: [1, 2, 3], labels: {1: home, 2: institution, 3: other group quarters}}
  OWN_RENT: {type: category, levels: [0, 1, 2], labels: {0: group quarters, 1: owns, 2: rents}}
  DENSITY: {type: number, label: Population density of the area, decimals: 1, rules: [PUMA within DENSITY]}
  INDP: {type: category, label: Industry, empty: [N], skip_if: AGEP < 16}
  INDP_CAT: {type: category, label: Industry group, empty: [N], skip_if: AGEP < 16, rules: [INDP within INDP_CAT]}
  EDU: {type: category, role: sensitive, label: Education, empty: [N], skip_if: AGEP < 3}
  PINCP: {type: number, role: sensitive, label: Income in dollars, decimals: 1, empty: [N], skip_if: AGEP < 15}
  PINCP_DECILE: {type: integer, label: Income decile in the state, min: 0, max: 9, empty: [N], skip_if: AGEP < 15}
  POVPIP: {type: integer, role: sensitive, label: Income as a percentage of the poverty line, min: 0, max: 501, empty: [N]}
  DVET: {type: category, role: sensitive, label: Veteran's disability rating, empty: [N]}
  DREM: {type: category, role: sensitive, label: Cognitive difficulty, empty: [N], skip_if: AGEP < 5}
  DPHY: {type: category, role: sensitive, label: Walking difficulty, empty: [N], skip_if: AGEP < 5}
  DEYE: {type: category, role: sensitive, label: Seeing difficulty}
  DEAR: {type: category, role: sensitive, label: Hearing difficulty}
  PWGTP: {type: integer, role: weight, label: Person weight, min: 1}
  WGTP: {type: integer, role: weight, label: Household weight, min: 0}

analysis:
  target: OWN_RENT
  regressions:
    - log(PINCP) ~ AGEP + SEX + EDU

policy:
  sign_off: false

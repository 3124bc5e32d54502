# Parts that add up. The utilities are the units: each has a row for every month.
# Run it with: synthgate run deployments/eia.yaml --data eia.parquet
name: eia
title: Electric utilities' monthly revenue and sales, 1996
credit: US Energy Information Administration, from the CASC reference data

source: {path: eia.parquet}

columns:
  UTILITYID: {type: integer, role: identifier}
  UTILNAME: {type: text, drop: true}
  STATE: {type: category, role: key}
  YEAR: {type: integer}
  MONTH: {type: integer, role: key, min: 1, max: 12}
  RESREVENUE: {type: integer}
  RESSALES: {type: integer}
  COMREVENUE: {type: integer}
  COMSALES: {type: integer}
  INDREVENUE: {type: integer}
  INDSALES: {type: integer}
  OTHREVENUE: {type: integer}
  OTHRSALES: {type: integer}
  TOTREVENUE: {type: integer, rules: [TOTREVENUE = RESREVENUE + COMREVENUE + INDREVENUE + OTHREVENUE]}
  TOTSALES: {type: integer, rules: [TOTSALES = RESSALES + COMSALES + INDSALES + OTHRSALES]}

synthesis:
  mask:  # most states have about five utilities, so a state's rows would show which of them are in the data
    STATE:
      groups:
        Northeast: [CT, MA, ME, NH, NJ, NY, PA, RI, VT]
        Midwest: [IA, IL, IN, KS, MI, MN, MO, ND, NE, OH, SD, WI]
        South: [AL, AR, DC, DE, FL, GA, KY, LA, MD, MS, NC, OK, SC, TN, TX, VA, WV]
        West: [AK, AZ, CA, CO, HI, ID, MT, NM, NV, OR, UT, WA, WY]

policy:
  purpose: code
  most_set_aside: 0.15  # the published totals were rounded apart from their parts

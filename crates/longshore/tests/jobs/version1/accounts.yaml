# Users have saved files like this one, so every release must load it as it is.
version: 1
command: load
extends: warehouse.yaml
sources:
  - ${JOB_DIR}/accounts.txt
table: accounts
format: fixed
rejects: bad.txt
columns:
  - {name: id, width: 3, type: integer}
  - {skip: true, width: 2}
  - name: holder
    width: 8
    convert: [trim, reverse]
    cut: 4
  - {name: opened, width: 8, type: date, format: yyyyMMdd}
  - {name: cents, width: 4, expression: 'cents::int * 100'}
  - {name: label, expression: "'no. ' || id"}
  - {name: branch, constant: 007}
  - {name: line, line-number: true}
constant:
  rate: 1.10

#!/bin/sh
# An engine that thinks for a second and passes its one rule in four calls. Unit `…-N` owes rule RN.
set -eu
unit=${FAILIF_UNIT:-$1}

tool() {
    "$FAILIF_BIN" tool "$1" >/dev/null <<END
$2
END
}

tool assignment '{}'
tool read_file '{"path": "app.py"}'
sleep 1
evidence='[{"path": "app.py", "line": 1, "quote": "check_owner(user)"}]'
tool record_result "{\"rule\": \"R${unit##*-}\", \"status\": \"PASS\", \"summary\": \"checked\", \"evidence\": $evidence}"
tool finish '{"covered": "app.py"}'

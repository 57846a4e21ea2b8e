"""A live test checks these against `flux envsubst`."""

VARIABLES = {"A": "ab.cd.ab", "UP": "XY", "EMPTY": ""}
EXPRESSIONS = {
    "${A} $A $${A} $$": "ab.cd.ab $A ${A} $",
    "${NONE:=2} ${EMPTY:-3} ${UP=4} ${UP:+5}": "2 3 XY XY",
    "${NONE:-<${UP}>}": "<XY>",
    "${#A} ${A^} ${A^^} ${UP,} ${UP,,}": "8 Ab.cd.ab AB.CD.AB xY xy",
    "${A:3} ${A:3:2} ${A:30}.": "cd.ab cd .",
    "${A#*.} ${A##*.} ${A%.*} ${A%%.*}": "cd.ab ab ab.cd ab",
    "${A/ab/x} ${A//./-} ${A/#ab/x} ${A/%ab/x} ${A//./}": "x.cd.ab ab-cd-ab x.cd.ab ab.cd.x abcdab",
}

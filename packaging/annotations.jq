# Turns gridlock's SARIF into commands of GitHub Actions, which mark each finding on its line.
def escaped: gsub("%"; "%25") | gsub("\n"; "%0A");

.runs[].results[]
| .locations[0].physicalLocation as $at
| (.message.text | gsub("\\\\(?<bracket>[\\[\\]])"; .bracket) | escaped) as $text
| "::\(.level) file=\($at.artifactLocation.uri | gsub("%20"; " ")),line=\($at.region.startLine)::\($text)"

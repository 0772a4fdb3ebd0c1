# Turns the preprocessed enumerations of SPIRV-Headers into the tables of names.c.
BEGIN {
    wanted = "^(Spv(Op|StorageClass|BuiltIn|ExecutionMode|ExecutionModel)" \
             "|GLSLstd450)$"
}
/enum .*[{]/ {
    name = $(NF - 1)
    sub(/_$/, "", name)
    if (name !~ wanted)
        next
    prefix = name == "SpvOp" ? "Spv" : name
    print "static const enumerant " name "_names[] = {"
}
prefix && $2 == "=" && $3 ~ /^[0-9]+,$/ {
    print "    {" $3 " \"" substr($1, length(prefix) + 1) "\"},"
}
prefix && /^}/ {
    print "};"
    prefix = ""
}

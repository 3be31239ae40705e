SECTIONS { .text.common : { *(.text._ZN8krait_vm*) } } INSERT BEFORE .text;

# Draws performance.svg from the first table of performance.md: cd docs && gnuplot performance.gnuplot
set terminal svg size 900,380 font "sans-serif,13" background "white"
set output "performance.svg"
set datafile separator "|"
table = "< grep -m 8 -E '^[|] [a-z]+ [|] [0-9.]+ M ' performance.md"
set ylabel "ms"
set xrange [-0.6:7.6]
set yrange [0:660]
set key top center horizontal
set grid ytics
set xtics scale 0
set boxwidth 0.36
set style fill solid noborder
plot table using ($0 - 0.19):7 with boxes linecolor "#56b4e9" title "Yoke's solve", \
     table using ($0 - 0.19):5 with boxes linecolor "#0072b2" title "Yoke's set-up", \
     table using ($0 + 0.19):10 with boxes linecolor "#999999" title "best peer's total", \
     table using 0:(NaN):xtic(2) notitle

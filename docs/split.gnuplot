# Draws split.svg from split.csv: cd docs && gnuplot split.gnuplot
set terminal svg size 900,680 font "sans-serif,13" background "white"
set output "split.svg"
set datafile separator comma
set multiplot layout 2,2
set xlabel "share of the rows on the CPU"
set ylabel "ms for an iteration"
set logscale y
set ytics (2.5, 3, 4, 6, 9, 13, 20, 30, 45, 65, 90)
set offsets 0.02, 0.02, graph 0.04, graph 0.04
set autoscale yfix
set xrange [0:1]
set key bottom right
set grid
do for [problem in "tets helmholtz"] {
  do for [pc in "jacobi yokemg"] {
    set title problem . ", " . pc
    rows = "< grep '^" . problem . "," . pc . ",' split.csv | grep "
    plot rows . "-v auto" using 4:7 with lines dashtype 2 linewidth 2 linecolor "#999999" title "classic model", \
         rows . "-v auto" using 4:6 with lines linewidth 2 linecolor "#0072b2" title "multi-barrier model", \
         rows . "-v auto" using 4:5 with points pointtype 7 pointsize 0.7 linecolor "black" title "measured", \
         rows . "auto" using 4:5 with points pointtype 9 linecolor "#d55e00" title "measured at auto"
  }
}
unset multiplot

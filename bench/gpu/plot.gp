# Draws the ratios of results.csv.
#
#   gnuplot -c bench/gpu/plot.gp results.csv > docs/library.svg
set terminal svg size 960,960 font "sans-serif,12" background "white" noenhanced
set datafile separator ","
set multiplot layout 3,2
set logscale x 2
set ylabel "times faster than the peer"
set grid ytics
set key top right
set arrow from graph 0, first 1 to graph 1, first 1 nohead dashtype 2
set style data linespoints
set for [i=1:5] linetype i linewidth 2 pointtype 7 pointsize 0.5

rows(benchmark) = sprintf("< grep '^%s,' '%s'", benchmark, ARG1)

set xlabel "blocks of 256 threads"
set xtics (1, 8, 32, 132, 264, 528, 1056)
set title "Barriers, against grid.sync()"
set xrange [8:1056]
set yrange [0:3]
plot rows("barrier/word a block") using 3:8 title "grid_barrier, a word a block", \
     rows("barrier/word a thread") using 3:8 title "grid_barrier, a word a thread", \
     rows("neighbour_sync/word a thread") using 3:8 title "neighbour_sync"

set title "Locks, against cuda::binary_semaphore"
set xrange [1:1056]
set yrange [0:6]
plot rows("mutex/tight loop") using 3:8 title "mutex, tight loop", \
     rows("mutex/2 us of work") using 3:8 title "mutex, 2 µs between sections", \
     rows("mutex_cohort/8 a block") using 3:8 title "mutex_cohort, 8 contenders a block"

set xtics 1024, 4
set format x "2^%L"
set yrange [0:9]
set title "Stencil with neighbour_exchange"
set xlabel "cells"
set xrange [8192:1048576]
plot rows("stencil,graph") using 3:8 title "against a graph of launches", \
     rows("stencil,grid.sync") using 3:8 title "against grid.sync()"

set title "propagate_up"
set yrange [0:12]
set xlabel "leaves"
set xrange [1024:1048576]
plot rows("tree/as given") using 3:8 title "as given, against volatile", \
     rows("shuffled tree/as given") using 3:8 title "shuffled, against volatile", \
     rows("tree/planned") using 3:8 title "with a plan, against volatile", \
     rows("heap") using 3:8 title "heap, against a launch a level"

set title "BVH refit, against a volatile climb"
set yrange [0:7]
plot rows("bvh/climb") using 3:8 title "climb", \
     rows("bvh/planned") using 3:8 title "propagate_up with a plan"

set title "Scan, against CUB's DeviceScan"
set xlabel "items"
set xtics 131072, 8
set xrange [131072:67108864]
set yrange [0:2]
plot rows("scan") using 3:8 title "look_back"

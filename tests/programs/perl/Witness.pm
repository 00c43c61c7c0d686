# Lets a Perl program testify to its own stack: see tests/support/languages.py.
package Witness;
use v5.36;
use Time::HiRes 'clock_gettime';
use constant CLOCK_MONOTONIC => 1;    # That of Time::HiRes has a frame.

our $is_in_main = 1;    # Else `caller` makes up an outermost frame.

sub spin ($milliseconds = 20) {
    my $start = clock_gettime(CLOCK_MONOTONIC);
    my ($end, $count);
    while (($end = clock_gettime(CLOCK_MONOTONIC)) < $start + $milliseconds / 1000) {
        $count++ for 1 .. 500;
    }
    report($start, $end, __LINE__ - 5, __LINE__);
}

sub rest ($seconds) {
    my $start = clock_gettime(CLOCK_MONOTONIC);
    select undef, undef, undef, $seconds;
    report($start, my $end = clock_gettime(CLOCK_MONOTONIC), __LINE__ - 2, __LINE__);
}

sub report ($start, $end, $first, $last) {
    my ($file, @stack) = __FILE__;
    for (my $depth = 1; my @call = caller $depth; $depth++) {
        my ($name, $text, $is_require) = @call[3, 6, 7];
        next if $name eq '(eval)' && !defined $text;
        utf8::encode($name);
        push @stack, sprintf '["%s","%s",%d,%d]', $is_require ? '(require)' : $name, $file, $first, $last;
        ($file, $first, $last) = @call[1, 2, 2];
    }
    push @stack, qq{["(main)","$file",$first,$last]} if $first && $is_in_main;
    syswrite STDOUT, sprintf qq[{"pid":%d,"tid":%d,"start":%.0f,"end":%.0f,"stack":[%s]}\n],
      $$, readlink('/proc/thread-self') =~ /(\d+)$/, $start * 1e9, $end * 1e9, join ',', @stack;
}

1;

// Combines the copies' accumulators: their sum for replication, or their median for n-MR.
// The median is the majority of every threshold on the values, so it outvotes any minority.
//
// Where most copies are equal, the median is their bitwise majority, and is taken so. A copy that is unknown in a
// simulator, or that changes its value after the comparison, then cannot reach the result.
// Latency: the results hold from the cycle after `compare`, for as long as `values` do.
// Python twin: stuckat.spec.redundancy.scheme.Redundancy.combine.
`default_nettype none

module stuckat_combine #(
    parameter integer COPIES = 3,   // odd, to vote
    parameter integer VOTE   = 1,   // 0 sum, 1 median
    parameter integer BITS   = 40   // wide enough for the sum
) (
    input  wire                   clk,
    input  wire                   compare,
    input  wire [COPIES*BITS-1:0] values,    // signed; copy 0 lowest
    output wire [BITS-1:0]        combined,
    output wire [COPIES-1:0]      disagree   // the copies that differ from the median
);
    function [BITS-1:0] sum(input [COPIES*BITS-1:0] all);
        integer i;
        begin
            sum = {BITS{1'b0}};
            for (i = 0; i < COPIES; i = i + 1) sum = sum + all[i*BITS +: BITS];
        end
    endfunction

    // {a equals b, a is less}. A tree merges neighbouring fields, of which the higher decides if it
    // differs. That takes under half the gates of a subtractor and a test for equality.
    function [1:0] comparison(input [BITS-1:0] a, input [BITS-1:0] b);
        reg [BITS-1:0] differs, is_less;
        integer width, low;
        begin
            differs         = a ^ b;
            is_less         = b;
            is_less[BITS-1] = a[BITS-1];
            for (width = 1; width < BITS; width = 2 * width)
                for (low = 0; low + width < BITS; low = low + 2 * width) begin
                    is_less[low] = differs[low+width] ? is_less[low+width] : is_less[low];
                    differs[low] = differs[low+width] || differs[low];
                end
            if (!differs[0]) comparison = 2'b10;  // with `if`, an unknown value counts as different
            else comparison = {1'b0, is_less[0]};
        end
    endfunction

    genvar c, d;
    generate
        if (COPIES < 1 || (VOTE != 0 && COPIES % 2 == 0)) begin : g_bad
            stuckat_error_COPIES_must_be_positive_and_odd_to_VOTE refuse ();
        end else if (VOTE == 0 || COPIES == 1) begin : g_sum
            assign combined = sum(values);
            assign disagree = {COPIES{1'b0}};
            wire unused = &{1'b0, clk, compare};
        end else begin : g_vote
            // Bit c*COPIES + d: copy d equals copy c; copy d is less than copy c.
            wire [COPIES*COPIES-1:0] equal, less;
            wire [COPIES-1:0] is_common, is_median;
            wire [BITS-1:0] common;

            for (c = 0; c < COPIES; c = c + 1) begin : g_copy
                assign equal[c*COPIES + c] = 1'b1;
                assign less[c*COPIES + c]  = 1'b0;

                for (d = 0; d < c; d = d + 1) begin : g_pair
                    wire [BITS-1:0] value_c = values[c*BITS +: BITS];
                    wire [BITS-1:0] value_d = values[d*BITS +: BITS];
                    reg same, smaller;

                    always @(posedge clk) if (compare) {same, smaller} <= comparison(value_d, value_c);

                    assign equal[c*COPIES + d] = same;
                    assign equal[d*COPIES + c] = same;
                    assign less[c*COPIES + d]  = smaller;
                    assign less[d*COPIES + c]  = !smaller && !same;
                end

                // Neither the smaller copies nor the greater ones outnumber the rest.
                wire [COPIES-1:0] equal_copies = equal[c*COPIES +: COPIES];
                wire [COPIES-1:0] lesser_copies = less[c*COPIES +: COPIES];
                wire [COPIES-1:0] greater_copies = ~(lesser_copies | equal_copies);
                wire most_are_less, most_are_greater;

                stuckat_majority #(.COPIES(COPIES)) of_equal (.votes(equal_copies), .result(is_common[c]));
                stuckat_majority #(.COPIES(COPIES)) of_less (.votes(lesser_copies), .result(most_are_less));
                stuckat_majority #(.COPIES(COPIES)) of_greater (.votes(greater_copies), .result(most_are_greater));

                assign is_median[c] = !most_are_less && !most_are_greater;
            end

            function [BITS-1:0] chosen(input [COPIES*BITS-1:0] all, input [COPIES-1:0] choice);
                integer n;
                begin
                    chosen = all[0 +: BITS];
                    for (n = 1; n < COPIES; n = n + 1) chosen = choice[n] ? all[n*BITS +: BITS] : chosen;
                end
            endfunction

            stuckat_majority #(.COPIES(COPIES), .BITS(BITS)) of_values (.votes(values), .result(common));

            assign combined = |is_common ? common : chosen(values, is_median);
            assign disagree = |is_common ? ~is_common : ~is_median;
        end
    endgenerate
endmodule

`default_nettype wire

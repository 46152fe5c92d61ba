// stuckat_decide, or several of them with a vote on their decisions.
// Latency: that of stuckat_decide. Python twin: stuckat.spec.networks.network.Network.decide.
`default_nettype none

module stuckat_deciders #(
    parameter integer CONTROL_COPIES = 3,   // how many; odd
    parameter integer BITS           = 40,  // these three, and the ports, as in stuckat_decide
    parameter integer INDEX_BITS     = 4,
    parameter integer DECISION       = 2
) (
    input  wire                  clk,
    input  wire                  rst,
    input  wire                  valid,
    input  wire                  last,
    input  wire [BITS-1:0]       acc,
    output wire [INDEX_BITS-1:0] decision
);
    wire [CONTROL_COPIES*INDEX_BITS-1:0] decisions;

    stuckat_decide #(.BITS(BITS), .INDEX_BITS(INDEX_BITS), .DECISION(DECISION)) first (
        .clk(clk), .rst(rst), .valid(valid), .last(last), .acc(acc), .decision(decisions[INDEX_BITS-1:0])
    );

    genvar spare;
    generate
        for (spare = 1; spare < CONTROL_COPIES; spare = spare + 1) begin : g_spare
            (* keep_hierarchy = "yes" *)
            stuckat_decide #(.BITS(BITS), .INDEX_BITS(INDEX_BITS), .DECISION(DECISION)) decide (
                .clk(clk), .rst(rst), .valid(valid), .last(last), .acc(acc),
                .decision(decisions[spare*INDEX_BITS +: INDEX_BITS])
            );
        end
    endgenerate

    stuckat_majority #(.COPIES(CONTROL_COPIES), .BITS(INDEX_BITS)) vote (.votes(decisions), .result(decision));
endmodule

`default_nettype wire

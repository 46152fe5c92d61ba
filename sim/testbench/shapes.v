// One 4-5-3 network behind each kind of interface, for test_dut_bench.py. `bug` plants a mistake.
module net (input wire clk, input wire [3:0] bug, input wire [31:0] x, output wire [23:0] y, output wire [1:0] best);
    reg [7:0] image0 [0:19], image1 [0:14], b0 [0:4], image_b1 [0:2];
    reg [7:0] w0 [1:5][0:3];
    reg [23:0] b1;
    integer n;
    initial begin
        $readmemh("layer0_weights.hex", image0);
        $readmemh("layer1_weights.hex", image1);
        $readmemh("layer0_biases.hex", b0);
        $readmemh("layer1_biases.hex", image_b1);
        for (n = 0; n < 20; n = n + 1) w0[1 + n / 4][n % 4] = image0[n];
        b1 = {image_b1[2], image_b1[1], image_b1[0]};
    end
    always @(posedge clk) b1 <= {image_b1[2], image_b1[1], image_b1[0]};
    always @(negedge clk) if (bug == 1) b1 <= {image_b1[2], image_b1[1], image_b1[0]};

    function [7:0] fit(input signed [31:0] sum, input signed [31:0] least);
        fit = (sum + 32) >>> 6 > 127 ? 127 : (sum + 32) >>> 6 < least ? least : (sum + 32) >>> 6;
    endfunction

    wire [39:0] h;
    genvar u, i;
    for (u = 0; u < 5; u = u + 1) begin : hidden
        wire signed [31:0] p [0:3];
        for (i = 0; i < 4; i = i + 1) assign p[i] = $signed(w0[1 + u][i]) * $signed(x[8*i +: 8]);
        assign h[8*u +: 8] = fit($signed(b0[u]) * 16 + p[0] + p[1] + p[2] + p[3], 0);
    end
    for (u = 0; u < 3; u = u + 1) begin : last
        reg [39:0] w;
        initial #1 w = {image1[5*u+4], image1[5*u+3], image1[5*u+2], image1[5*u+1], image1[5*u]};
        wire signed [31:0] p [0:4];
        for (i = 0; i < 5; i = i + 1) assign p[i] = $signed(w[8*i +: 8]) * $signed(h[8*i +: 8]);
        wire signed [31:0] sum = $signed(b1[8*u +: 8]) * 8 + p[0] + p[1] + p[2] + p[3] + p[4];
        assign y[8*u +: 8] = fit(sum, -128);
    end
    assign best = last[0].sum >= last[1].sum && last[0].sum >= last[2].sum ? 0 : last[1].sum >= last[2].sum ? 1 : 2;
endmodule

module combinational (input wire [31:0] x, output wire [23:0] y);
    net core (1'b0, 4'd0, x, y, );
endmodule

module pipelined #(parameter NAME = "") (input wire clk, en, input wire [31:0] x, output reg [1:0] best);
    reg [31:0] taken;
    wire [1:0] found;
    net core (clk, 4'd0, taken, , found);
    always @(posedge clk) if (en && NAME == "a b") {taken, best} <= {x, found ^ `MASK};
endmodule

module started (input wire clk, rst_n, start, input wire [31:0] x, output reg [23:0] y, output reg done);
    reg [2:0] left;
    wire [23:0] found;
    net core (clk, 4'd0, x, found, );
    always @(posedge clk)
        if (!rst_n) {left, done} <= 0;
        else if (start) {left, done} <= {3'd5, 1'b0};
        else if (left != 0) {left, done, y} <= {left - 3'd1, left == 1, found};
endmodule

module serial (
    input  wire clk, rst, in_valid, in_last, out_ready, input wire [3:0] bug, input wire [7:0] x,
    output wire busy, out_valid, output wire [15:0] y, output wire [1:0] best
);
    reg [31:0] taken;
    reg [1:0] beat;
    reg full, waited;
    wire [23:0] found;
    wire [1:0] winner;
    net core (clk, bug, taken, found, winner);
    wire signed [7:0] score = found[8*beat +: 8];
    assign busy = full, out_valid = full && bug != 2, best = beat == 2 ? winner : 2'bx;
    assign y = bug == 3 ? 16'bx : $signed(score + $signed({1'b0, bug == 4 && waited}) + 16'sd0);
    always @(posedge clk) begin
        waited <= out_valid && !out_ready;
        if (rst) {full, beat} <= 0;
        else if (in_valid && !full) {taken, full} <= {x, taken[31:8], in_last};
        else if (out_valid && out_ready) {beat, full} <= beat == 2 ? {2'd0, bug == 5} : {beat + 2'd1, 1'b1};
    end
endmodule
